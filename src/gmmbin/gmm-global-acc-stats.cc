
#include "feat/paired-tables.h"
#include "gmm/ubm-training.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Gathers the statistics for gmm-global-est.

Usage: gmm-global-acc-stats [options] <gmm> <feats-rspecifier> <stats-out>
 e.g.: gmm-global-acc-stats --gselect=ark:gselect.ark 0.dubm ark:feats.ark \
         0.acc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    std::string flags = "mvw", selection_table, weights_table;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("update-flags", &flags,
                "What will be updated: means, variances, weights");
    po.Register("gselect", &selection_table,
                "Table of the Gaussians to consider for each frame");
    po.Register("weights", &weights_table,
                "Table of vectors that weight each frame");
    const auto [gmm_file, from, to] = po.Positional<3>(argc, argv);
    const auto gmm = ReadKaldiObject<DiagGmm>(gmm_file);
    RandomAccessTableReader<GaussianSelection> selections(selection_table);
    RandomAccessTableReader<Vector<float>> weights(weights_table);
    GmmStats stats(gmm.NumGauss(), gmm.Dim(), ParseGmmFlags(flags));
    double total = 0;
    const UtteranceCounts counts = ForEachUtterance(
        from, [&](const std::string &key, const Matrix<float> &feats) {
          const GaussianSelection *selection =
              selections.IsOpen()
                  ? FindPerFrame(&selections, key, feats.NumRows(), "selection")
                  : nullptr;
          if (selections.IsOpen() && selection == nullptr) return false;
          if (weights.IsOpen() &&
              (!weights.HasKey(key) ||
               weights.Value(key).Dim() != feats.NumRows())) {
            KALDI_WARN << "Skipping utterance " << key
                       << ", whose weights are missing or of another length.";
            return false;
          }
          total += AccumulateFrames(gmm, feats,
                                    weights.IsOpen() ? weights.Value(key).View()
                                                     : Span<const float>(),
                                    selection, &stats);
          return true;
        });
    KALDI_LOG << "Done " << counts.done << " files; " << counts.skipped
              << " with errors.";
    KALDI_LOG << "Overall likelihood per frame = " << total / stats.Count()
              << " over " << stats.Count() << " (weighted) frames.";
    WriteKaldiObject(stats, to, binary);
    return counts.ExitStatus();
  });
}
