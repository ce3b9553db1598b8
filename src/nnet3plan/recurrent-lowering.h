// Lowers the components of LSTM layers.

#pragma once

#include "nnet3/nnet-recurrent-component.h"
#include "nnet3plan/node-lowering.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

Operand Lower(const LstmNonlinearityComponent &lstm, const NodeLowering &at);
Matrix<double> StatsOf(const LstmNonlinearityComponent &lstm);
void SetStats(MatrixView<const double> stats, LstmNonlinearityComponent *lstm);

Operand Lower(const DropoutMaskComponent &mask, const NodeLowering &at);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
