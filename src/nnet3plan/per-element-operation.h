#pragma once

#include "nnet3plan/linear-map.h"
#include "nnet3plan/operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Scales and shifts each column by trained weights, which are repeated to fill
// the width. The map has a row of scales, one of offsets, or both in that
// order.
class PerElementOperation final : public Operation {
 public:
  enum FirstRow { kScales, kOffsets };
  PerElementOperation(Tensor *output, Tensor *input, const LinearMap &map,
                      FirstRow first_row);

  void WriteForward(CommandList *commands) override;
  void WriteBackward(CommandList *commands) override;

 private:
  void WriteMap(CommandList *commands, Buffer from, const float *offsets,
                Buffer to) const;
  // The gradient of one row of weights is the sum of the blocks of `terms`.
  void WriteGradient(CommandList *commands, int32 row, Buffer terms) const;

  Tensor *input_;
  LinearMap map_;
  int32 blocks_;
  const float *scales_ = nullptr, *offsets_ = nullptr;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
