// Lowers attention. It reads each frame where it lies, through a table of
// steps.

#pragma once

#include "nnet3/nnet-attention-component.h"
#include "nnet3plan/node-lowering.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

Operand Lower(const RestrictedAttentionComponent &attention,
              const NodeLowering &at);
Matrix<double> StatsOf(const RestrictedAttentionComponent &attention);
void SetStats(MatrixView<const double> stats,
              RestrictedAttentionComponent *attention);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
