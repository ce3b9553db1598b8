// Weights frames for i-vector estimation by what the decoder takes them for.

#pragma once

#include <vector>

#include "decoder/lattice-faster-decoder.h"
#include "ivector/online-feature-config.h"
#include "ivector/online-ivector.h"

namespace kaldi {
inline namespace cortado {

// Whether each transition id belongs to one of `phones`.
std::vector<bool> TransitionsOfPhones(const TransitionModel &model,
                                      const std::vector<int32> &phones);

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

 private:
  static constexpr int32 kRevisedFrames = 100;

  const OnlineSilenceWeightingConfig config_;
  const int32 subsampling_;
  const std::vector<bool> is_silence_;
  std::vector<float> weights_;  // by the decoder's frames
};

}  // namespace cortado
}  // namespace kaldi
