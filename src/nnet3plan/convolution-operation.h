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
  // `input` appends the component's input at each of AllTimeOffsets(). The
  // products are in its elements.
  ConvolutionOperation(Tensor *output, Tensor *input, const LinearMap &map,
                       const TimeHeightConvolutionComponent &component);

  void WriteForward(CommandList *commands) override;
  void WriteBackward(CommandList *commands) override;
  bool UsesBlas() const override { return true; }

 private:
  // Where a command gathers patches, and from which columns.
  struct Patches {
    Buffer buffer;
    Table columns;
    int32 height;
    bool in_runs;  // as for GatherColumns()

    // Calls `visit` with each range of as many rows as the buffer holds.
    void ForEachRowRange(int32 rows,
                         const std::function<void(int32, int32)> &visit) const;
    // One sample for each output height of each of the input's rows.
    Samples Gather(const CommandContext &c, AnyMatrix input) const;
    // The same elements with a row for each output height.
    AnyMatrix ByHeight(AnyMatrix dense) const {
      return dense.Reshaped(dense.rows * height, dense.cols / height,
                            dense.cols / height);
    }
  };

  Patches NewPatches(CommandList *commands) const;
  void WriteGradient(CommandList *commands, Buffer output_deriv) const;

  Tensor *input_;
  LinearMap map_;
  int32 height_;
  int32 run_;  // the columns that move together
  // The input's run for each of those of each output height's patch.
  std::vector<int32> patch_runs_;
  Table patch_table_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
