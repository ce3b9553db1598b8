
#include "feat/compute-feature-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Computes PLP features from audio.

Usage: compute-plp-feats [options] <wav-rspecifier> <feats-wspecifier>
 e.g.: compute-plp-feats --config=conf/plp.conf scp:wav.scp ark:feats.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    PlpOptions plp;
    FeatureTableOptions options;
    ParseOptions po(kUsage);
    plp.Register(&po);
    options.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    return ComputeFeatureTable(
        options, [&](float warp) { return FeatureSpec(plp, warp); }, from, to);
  });
}
