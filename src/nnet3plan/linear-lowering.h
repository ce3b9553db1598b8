// Lowers the components that multiply by a matrix.

#pragma once

#include "nnet3/nnet-fixed-component.h"
#include "nnet3plan/node-lowering.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

Operand Lower(const AffineComponent &affine, const NodeLowering &at);
Operand Lower(const NaturalGradientAffineComponent &affine,
              const NodeLowering &at);
Operand Lower(const LinearComponent &linear, const NodeLowering &at);
Operand Lower(const TdnnComponent &tdnn, const NodeLowering &at);

Operand Lower(const FixedAffineComponent &affine, const NodeLowering &at);
Matrix<float> FixedWeightsOf(const FixedAffineComponent &affine);

Operand Lower(const TimeHeightConvolutionComponent &convolution,
              const NodeLowering &at);
inline bool SpansFrames(const TimeHeightConvolutionComponent & /*any*/) {
  return true;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
