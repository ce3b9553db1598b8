// Lowers the components that work on each column by itself.

#pragma once

#include "nnet3/nnet-elementwise-component.h"
#include "nnet3plan/node-lowering.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

Operand Lower(const ElementwiseProductComponent &product,
              const NodeLowering &at);
Operand Lower(const SumBlockComponent &sum, const NodeLowering &at);
// For those that have scales.
Operand Lower(const PerElementComponent &scales, const NodeLowering &at);
Operand Lower(const PerElementOffsetComponent &offsets, const NodeLowering &at);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
