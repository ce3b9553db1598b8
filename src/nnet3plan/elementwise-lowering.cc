#include "nnet3plan/elementwise-lowering.h"

#include "cudamatrix/elementwise.h"
#include "nnet3plan/kernel-operation.h"
#include "nnet3plan/per-element-operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

Operand Lower(const ElementwiseProductComponent & /*product*/,
              const NodeLowering &at) {
  return at.Add<KernelOperation>(at.Input().tensor, MultiplyBlocks,
                                 MultiplyBlocksBackward);
}

Operand Lower(const SumBlockComponent &sum, const NodeLowering &at) {
  const float scale = sum.scale;
  return at.Add<KernelOperation>(
      at.Input().tensor,
      [scale](const Stream &stream, auto... matrices) {
        SumBlocks(stream, scale, matrices...);
      },
      [scale](const Stream &stream, auto /*input*/, auto... derivs) {
        RepeatBlock(stream, scale, derivs...);
      });
}

Operand Lower(const PerElementComponent & /*scales*/, const NodeLowering &at) {
  return at.AddTrained<PerElementOperation>(at.Input().tensor,
                                            PerElementOperation::kScales);
}

Operand Lower(const PerElementOffsetComponent & /*offsets*/,
              const NodeLowering &at) {
  return at.AddTrained<PerElementOperation>(at.Input().tensor,
                                            PerElementOperation::kOffsets);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
