// The body of gmm-est-fmllr and gmm-est-fmllr-gpost.

#pragma once

#include <functional>
#include <optional>
#include <string>

#include "gmmam/gmm-model.h"
#include "transform/fmllr.h"

namespace kaldi {
inline namespace cortado {

struct FmllrTableOptions {
  FmllrOptions fmllr;
  std::string spk2utt_rspecifier;

  void Register(OptionsItf *options);
};

// Nothing, after a warning, for an utterance that has none.
using GaussPostSource = std::function<std::optional<GaussPost>(
    const std::string &key, const Matrix<float> &feats)>;

// Writes a transform for each speaker or utterance, and returns the exit
// status.
int EstimateFmllrTable(const FmllrTableOptions &options, const GmmModel &model,
                       const std::string &feats_rspecifier,
                       const GaussPostSource &posteriors,
                       const std::string &wspecifier);

void LogFmllrGain(double gain, double num_frames);

}  // namespace cortado
}  // namespace kaldi
