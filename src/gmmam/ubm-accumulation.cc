#include "gmmam/ubm-accumulation.h"

#include "feat/paired-tables.h"

namespace kaldi {
inline namespace cortado {

void UbmAccumulationOptions::Register(OptionsItf *options) {
  options->Register("update-flags", &update_flags,
                    "What will be updated: means, variances, weights");
  options->Register("gselect", &selection_rspecifier,
                    "Table of the Gaussians to consider for each frame");
  options->Register("weights", &weights_rspecifier,
                    "Table of vectors that weight each frame");
}

UtteranceCounts AccumulateUbmStats(const UbmAccumulationOptions &options,
                                   const std::string &feats_rspecifier,
                                   const FrameAccumulator &accumulate) {
  RandomAccessTableReader<GaussianSelection> selections(
      options.selection_rspecifier);
  RandomAccessTableReader<Vector<float>> all_weights(
      options.weights_rspecifier);
  double log_likelihood = 0, count = 0;
  const UtteranceCounts counts = ForEachUtterance(
      feats_rspecifier,
      [&](const std::string &key, const Matrix<float> &feats) {
        const GaussianSelection *selection =
            selections.IsOpen()
                ? FindPerFrame(&selections, key, feats.NumRows(), "selection")
                : nullptr;
        const Vector<float> *weights =
            all_weights.IsOpen()
                ? FindPerFrame(&all_weights, key, feats.NumRows(), "weights")
                : nullptr;
        if ((selections.IsOpen() && !selection) ||
            (all_weights.IsOpen() && !weights))
          return false;
        if (weights && !AllFinite(weights->View()))
          KALDI_ERR
              << "Its --weights hold an infinity or NaN; compute them again.";
        log_likelihood += accumulate(
            feats, weights ? weights->View() : Span<const float>(), selection);
        count += weights ? weights->Sum() : static_cast<float>(feats.NumRows());
        return true;
      });
  KALDI_LOG << "Done " << counts.done << " files; " << counts.skipped
            << " with errors.";
  KALDI_LOG << "Overall likelihood per frame = " << log_likelihood / count
            << " over " << count << " (weighted) frames.";
  return counts;
}

}  // namespace cortado
}  // namespace kaldi
