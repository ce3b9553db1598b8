// Operations that treat each row on its own and have no weights.

#pragma once

#include "cudamatrix/row-functions.h"
#include "nnet3plan/operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Applies the function to each of `blocks` equal parts of a row.
class RowFunctionOperation final : public Operation {
 public:
  RowFunctionOperation(Tensor *output, Tensor *input, RowFunction function,
                       int32 blocks);

  void WriteForward(CommandList *commands) override;
  void WriteBackward(CommandList *commands) override;

 private:
  Tensor *input_;
  RowFunction function_;
  int32 blocks_;
};

// Output column c is input column columns[c], and each is used once.
class PermuteOperation final : public Operation {
 public:
  PermuteOperation(Tensor *output, Tensor *input, std::vector<int32> columns);

  void WriteForward(CommandList *commands) override;
  void WriteBackward(CommandList *commands) override;

 private:
  Tensor *input_;
  std::vector<int32> columns_;
};

// The same elements with `blocks` times as many rows.
inline MatrixView<float> SplitRows(MatrixView<float> dense, int32 blocks) {
  return {dense.data, dense.rows * blocks, dense.cols / blocks};
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
