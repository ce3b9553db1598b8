// Convolution over height, of an input that is already spliced in time: patches
// are gathered a few rows at a time, and multiplied while they are in cache.

#pragma once

#include "nnet3plan/linear-map.h"
#include "nnet3plan/operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class ConvolutionOperation final : public Operation {
 public:
  // `input` appends the component's input at each of AllTimeOffsets().
  ConvolutionOperation(Tensor *output, Tensor *input, const LinearMap &map,
                       const TimeHeightConvolutionComponent &component);

  void WriteForward(CommandList *commands) override;
  void WriteBackward(CommandList *commands) override;
  bool UsesBlas() const override { return true; }

 private:
  Buffer NewPatches(CommandList *commands) const;
  void WriteGradient(CommandList *commands) const;

  Tensor *input_;
  LinearMap map_;
  int32 height_;
  // The input column for each element of each output height's patch.
  std::vector<int32> patch_columns_;
  Table patch_table_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
