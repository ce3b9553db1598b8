// The stages of one stream's features on the CPU, as a model configures them.

#pragma once

#include <optional>

#include "feat/feature-computer.h"
#include "feat/pitch.h"
#include "online2/silence-weighting.h"

namespace kaldi {
inline namespace cortado {

// What one utterance passes on to its speaker's next. Empty at first.
struct SpeakerState {
  Matrix<double> cmvn_stats;
  IvectorAdaptationState ivector;
};

// Its owner decides when the estimator gets frames and the weighting a path.
class OnlineFeatures {
 public:
  // `info` and `transitions` must outlive this object.
  OnlineFeatures(const OnlineNnet2FeaturePipelineInfo &info,
                 const TransitionModel &transitions,
                 int32 frame_subsampling_factor, const SpeakerState &speaker,
                 PitchAppender::Pieces pitch_pieces);

  struct NewFrames {
    // Without pitch or normalisation. Empty if there is no estimator.
    Matrix<float> for_ivectors;
    // Pitch makes these lag behind the others.
    Matrix<float> for_network;
  };
  NewFrames Accept(float samp_freq, Span<const float> samples, bool last);

  SpeakerState NextSpeakerState() const;

  std::optional<OnlineIvectorEstimator> estimator;
  std::optional<SilenceWeighting> weighting;

 private:
  FeatureComputer computer_;
  std::optional<PitchAppender> pitch_;
  std::optional<OnlineCmvn> cmvn_;
};

}  // namespace cortado
}  // namespace kaldi
