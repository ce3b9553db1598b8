// The loop over a table of features that gathers the statistics of one mixture,
// diagonal or full.

#pragma once

#include "feat/feature-tables.h"
#include "gmm/gaussian-selection.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct UbmAccumulationOptions {
  std::string update_flags = "mvw", selection_rspecifier, weights_rspecifier;

  void Register(OptionsItf *options);
};

// Returns the frames' weighted log-likelihood. The weights may be empty, and
// the selection null.
using FrameAccumulator = std::function<double(
    MatrixView<const float> frames, Span<const float> weights,
    const GaussianSelection *selection)>;

// Skips the utterances that the options' tables lack, and logs the totals.
UtteranceCounts AccumulateUbmStats(const UbmAccumulationOptions &options,
                                   const std::string &feats_rspecifier,
                                   const FrameAccumulator &accumulate);

}  // namespace cortado
}  // namespace kaldi
