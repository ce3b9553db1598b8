// Decodes audio on the CPU as it arrives.

#pragma once

#include "feat/endpoint-rules.h"
#include "nnet3plan/nnet-stream.h"
#include "online2/online-features.h"

namespace kaldi {
inline namespace cortado {

struct OnlineModels {
  const OnlineNnet2FeaturePipelineInfo &features;
  const TransitionModel &transitions;
  nnet3::NnetStream &network;
  int32 frame_subsampling_factor;
  float acoustic_scale;
};

class OnlineUtteranceDecoder {
 public:
  // Starts `decoder` afresh; read the results from it.
  OnlineUtteranceDecoder(const OnlineModels &models,
                         const SpeakerState &speaker,
                         LatticeFasterDecoder *decoder);

  // Decodes as far as the audio allows; `last` ends the utterance.
  void Accept(float samp_freq, Span<const float> samples, bool last);
  // `is_silence` is from TransitionsOfPhones().
  bool EndpointDetected(const OnlineEndpointConfig &config,
                        const std::vector<bool> &is_silence) const;
  SpeakerState NextSpeakerState() const { return features_.NextSpeakerState(); }

 private:
  // As in Kaldi, the i-vector does not run ahead of frames that wait for pitch.
  int32 NumIvectorFrames() const {
    return std::min(features_.estimator->NumFramesReady(), frames_.End());
  }
  void DecodeChunk(nnet3::NnetStream::FrameRange range, bool input_finished);

  const OnlineModels models_;
  LatticeFasterDecoder *const decoder_;
  OnlineFeatures features_;
  FrameQueue frames_;
  nnet3::NnetStreamState network_state_;
};

}  // namespace cortado
}  // namespace kaldi
