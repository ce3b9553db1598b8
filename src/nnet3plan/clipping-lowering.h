// Lowers the components that limit derivatives.

#pragma once

#include "nnet3/nnet-clipping-component.h"
#include "nnet3plan/node-lowering.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

Operand Lower(const BackpropTruncationComponent &limit, const NodeLowering &at);
Matrix<double> StatsOf(const BackpropTruncationComponent &limit);
void SetStats(MatrixView<const double> counts,
              BackpropTruncationComponent *limit);

Operand Lower(const ClipGradientComponent &clip, const NodeLowering &at);
Matrix<double> StatsOf(const ClipGradientComponent &clip);
void SetStats(MatrixView<const double> counts, ClipGradientComponent *clip);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
