// Weights frames for i-vector estimation by what the decoder takes them for.

#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "decoder/lattice-faster-decoder.h"
#include "hmm/hmm-utils.h"
#include "ivector/online-feature-config.h"
#include "ivector/online-ivector.h"

namespace kaldi {
inline namespace cortado {

// Serves one utterance.
class SilenceWeighting {
 public:
  SilenceWeighting(const TransitionModel &model,
                   const OnlineSilenceWeightingConfig &config,
                   int32 frame_subsampling_factor);

  // How many input frames back a weight may still change.
  int32 MaxAge() const { return (kRevisedFrames + 2) * subsampling_; }
  // What has changed in the weights of the first `num_frames` input frames.
  // Frames not yet decoded weigh as the last decoded one does.
  std::vector<FrameWeightChange> Update(const LatticeFasterDecoder &decoder,
                                        int32 num_frames);
  // The same, given the transition ids of the best path's frames from
  // FirstRevisedFrame() on.
  std::vector<FrameWeightChange> Update(const std::vector<int32> &ids,
                                        int32 num_frames);
  // Counts the decoder's frames.
  int32 FirstRevisedFrame() const {
    return std::max(0, num_weighted_ - kRevisedFrames);
  }

 private:
  static constexpr int32 kRevisedFrames = 100;

  const OnlineSilenceWeightingConfig config_;
  const int32 subsampling_;
  const std::vector<bool> is_silence_;
  int32 num_weighted_ = 0;
  // Of the last of the decoder's frames.
  std::deque<float> weights_;
  float before_ = config_.silence_weight;  // of the frame before those
};

}  // namespace cortado
}  // namespace kaldi
