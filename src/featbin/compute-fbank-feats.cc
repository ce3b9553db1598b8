#include "feat/compute-feature-table.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Computes mel filterbank features from audio.

Usage: compute-fbank-feats [options] <wav-rspecifier> <feats-wspecifier>
 e.g.: compute-fbank-feats --num-mel-bins=40 scp:wav.scp ark:feats.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    FbankOptions fbank;
    FeatureTableOptions options;
    ParseOptions po(kUsage);
    fbank.Register(&po);
    options.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    return ComputeFeatureTable(
        options, [&](float warp) { return FeatureSpec(fbank, warp); }, from,
        to);
  });
}
