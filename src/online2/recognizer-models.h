#pragma once

#include <string>

#include "hmm/transition-model.h"
#include "ivector/online-feature-config.h"
#include "nnet3am/am-nnet-simple.h"
#include "nnet3plan/nnet-forward.h"

namespace kaldi {
inline namespace cortado {

// All that turns audio into scores, on the host.
struct RecognizerModels {
  // Throws, naming the files, if they do not fit together.
  RecognizerModels(const OnlineNnet2FeaturePipelineConfig &config,
                   const std::string &model_rxfilename);
  RecognizerModels(OnlineNnet2FeaturePipelineInfo info,
                   const std::string &model_rxfilename);
  RecognizerModels(OnlineNnet2FeaturePipelineInfo info,
                   TransitionModel transition_model,
                   nnet3::AmNnetSimple am_nnet);
  // For callers that bring features and i-vectors; `features` is left empty.
  explicit RecognizerModels(const std::string &model_rxfilename);

  nnet3::NnetForwardOptions ForwardOptions(int32 frame_subsampling_factor,
                                           MatmulPrecision precision) const;
  // From one of the decoder's frames to the next.
  double FrameSeconds(int32 frame_subsampling_factor) const {
    return features.features.FrameShiftInSeconds() * frame_subsampling_factor;
  }

  OnlineNnet2FeaturePipelineInfo features;
  TransitionModel transitions;
  nnet3::AmNnetSimple acoustic;
};

}  // namespace cortado
}  // namespace kaldi
