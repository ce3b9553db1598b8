
#include "feat/compute-feature-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Computes the log power spectrum of each frame, with its log energy in place of
the first bin.

Usage: compute-spectrogram-feats [options] <wav-rspecifier> \
         <feats-wspecifier>
 e.g.: compute-spectrogram-feats scp:wav.scp ark:feats.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    SpectrogramOptions spectrogram;
    FeatureTableOptions options;
    ParseOptions po(kUsage);
    spectrogram.Register(&po);
    options.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    if (options.vtln_warp != 1 || !options.vtln_map_rspecifier.empty())
      KALDI_ERR << "A spectrogram cannot be warped; remove the --vtln flags.";
    return ComputeFeatureTable(
        options, [&](float /*warp*/) { return FeatureSpec(spectrogram); }, from,
        to);
  });
}
