// Lowers the components that become stages of an activation: functions, maps of
// each column and masks.

#pragma once

#include "nnet3/nnet-dropout-component.h"
#include "nnet3/nnet-fixed-component.h"
#include "nnet3/nnet-nonlinear-component.h"
#include "nnet3/nnet-normalize-component.h"
#include "nnet3plan/node-lowering.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

Operand Lower(const RectifiedLinearComponent &function, const NodeLowering &at);
Operand Lower(const SigmoidComponent &function, const NodeLowering &at);
Operand Lower(const TanhComponent &function, const NodeLowering &at);
Matrix<double> StatsOf(const NonlinearComponent &function);
void SetStats(MatrixView<const double> stats, NonlinearComponent *function);

Operand Lower(const FixedScaleComponent &fixed, const NodeLowering &at);
Matrix<float> ColumnMapOf(const FixedScaleComponent &fixed);

Operand Lower(const FixedBiasComponent &fixed, const NodeLowering &at);
Matrix<float> ColumnMapOf(const FixedBiasComponent &fixed);

Operand Lower(const BatchNormComponent &norm, const NodeLowering &at);
Matrix<float> ColumnMapOf(const BatchNormComponent &norm);
Matrix<double> StatsOf(const BatchNormComponent &norm);
void SetStats(MatrixView<const double> stats, BatchNormComponent *norm);
inline bool SpansFrames(const BatchNormComponent &norm) {
  return !norm.test_mode;
}

Operand Lower(const DropoutComponent &dropout, const NodeLowering &at);
Matrix<float> ColumnMapOf(const DropoutComponent &dropout);

Operand Lower(const GeneralDropoutComponent &dropout, const NodeLowering &at);
inline bool SpansFrames(const GeneralDropoutComponent &dropout) {
  return dropout.time_period > 0;
}

Operand Lower(const SpecAugmentTimeMaskComponent &runs, const NodeLowering &at);
inline bool SpansFrames(const SpecAugmentTimeMaskComponent & /*any*/) {
  return true;
}

Operand Lower(const NoOpComponent &no_op, const NodeLowering &at);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
