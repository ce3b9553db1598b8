#include "feat/compute-feature-table.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Computes mel-frequency cepstral coefficients from audio.

Usage: compute-mfcc-feats [options] <wav-rspecifier> <feats-wspecifier>
 e.g.: compute-mfcc-feats --config=conf/mfcc.conf scp:wav.scp ark:feats.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    MfccOptions mfcc;
    FeatureTableOptions options;
    ParseOptions po(kUsage);
    mfcc.Register(&po);
    options.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    return ComputeFeatureTable(
        options, [&](float warp) { return FeatureSpec(mfcc, warp); }, from, to);
  });
}
