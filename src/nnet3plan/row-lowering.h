// Lowers the functions of whole rows, and their sums over frames.

#pragma once

#include "nnet3/nnet-fixed-component.h"
#include "nnet3/nnet-nonlinear-component.h"
#include "nnet3/nnet-normalize-component.h"
#include "nnet3/nnet-statistics-component.h"
#include "nnet3plan/node-lowering.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

Operand Lower(const PermuteComponent &permute, const NodeLowering &at);
Operand Lower(const NormalizeComponent &norm, const NodeLowering &at);
Operand Lower(const SoftmaxComponent &softmax, const NodeLowering &at);
Operand Lower(const LogSoftmaxComponent &softmax, const NodeLowering &at);
Operand Lower(const StatisticsExtractionComponent &extraction,
              const NodeLowering &at);
Operand Lower(const StatisticsPoolingComponent &pooling,
              const NodeLowering &at);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
