// Lowers gated recurrent units, as their state, its feedback and the cells.

#pragma once

#include "nnet3/nnet-gru-component.h"
#include "nnet3plan/node-lowering.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

Operand Lower(const GruNonlinearityComponent &gru, const NodeLowering &at);
Operand Lower(const OutputGruNonlinearityComponent &gru,
              const NodeLowering &at);
Matrix<double> StatsOf(const GruComponent &gru);
void SetStats(MatrixView<const double> stats, GruComponent *gru);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
