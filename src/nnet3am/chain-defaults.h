// The decoders keep Kaldi's defaults, which suit cross-entropy models and
// multiply a chain model's errors.

#pragma once

#include <string>

#include "hmm/transition-model.h"
#include "nnet3am/am-nnet-simple.h"
#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Whether its outputs are neither normalised nor divided by priors.
bool IsChainModel(const AmNnetSimple &model);

// For a chain model, warns of --acoustic-scale and --frame-subsampling-factor
// unless they were given.
void WarnOfChainDefaults(const ParseOptions &options, const AmNnetSimple &model,
                         const std::string &model_name);
// For a library, which sees the values but not whether they were given.
void WarnOfChainDefaults(float acoustic_scale, int32 frame_subsampling_factor,
                         const AmNnetSimple &model);
// For a decoder that has only scores, and so goes by the topology.
void WarnOfChainDefaults(const ParseOptions &options,
                         const TransitionModel &model,
                         const std::string &model_name);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
