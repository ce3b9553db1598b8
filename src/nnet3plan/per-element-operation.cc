#include "nnet3plan/per-element-operation.h"

#include "cudamatrix/elementwise.h"
#include "nnet3plan/row-operations.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

PerElementOperation::PerElementOperation(Tensor *output, Tensor *input,
                                         const LinearMap &map,
                                         FirstRow first_row)
    : Operation(output),
      input_(input),
      map_(map),
      blocks_(input->value.cols / map.weights.cols) {
  (first_row == kScales ? scales_ : offsets_) = map.weights.RowData(0);
  if (map.weights.rows > 1) offsets_ = map.weights.RowData(1);
  output->needs_deriv = input->needs_deriv || !map.change.Empty();
}

void PerElementOperation::WriteMap(CommandList *commands, Buffer from,
                                   const float *offsets, Buffer to) const {
  commands->Add({from, to}, [=, scales = scales_,
                             blocks = blocks_](const CommandContext &c) {
    MapColumns(c.stream, scales, offsets, SplitRows(c[from], blocks),
               SplitRows(c[to], blocks));
  });
}

void PerElementOperation::WriteForward(CommandList *commands) {
  WriteMap(commands, input_->value, offsets_, Output()->value);
}

void PerElementOperation::WriteBackward(CommandList *commands) {
  const Buffer input = input_->value, deriv = Output()->deriv;
  if (input_->needs_deriv)
    AddToDeriv(commands, input_,
               [&](Buffer to) { WriteMap(commands, deriv, nullptr, to); });
  if (map_.change.Empty()) return;
  if (offsets_) WriteGradient(commands, map_.weights.rows - 1, deriv);
  if (!scales_) return;
  const Buffer terms = commands->NewBuffer(input.rows, input.cols);
  commands->Add({input, deriv, terms}, [=](const CommandContext &c) {
    MultiplyElements(c.stream, c[input], c[deriv], c[terms]);
  });
  WriteGradient(commands, 0, terms);
}

void PerElementOperation::WriteGradient(CommandList *commands, int32 row,
                                        Buffer terms) const {
  LinearMap map = map_;
  map.change = map_.change.RowRange(row, 1);
  if (row > 0) map.use = map_.second_row_use;
  const int32 blocks = blocks_;
  const Buffer ones = commands->NewBuffer(1, int64{terms.rows} * blocks),
               gradient = commands->NewBuffer(1, map.weights.stride),
               scratch = map.use
                             ? commands->NewBuffer(
                                   1, map.use->preconditioner->ScratchFloats(
                                          ones.cols, 0))
                             : Buffer();
  commands->Add({terms, ones, gradient, scratch}, [=](const CommandContext &c) {
    const MatrixView<float> samples = SplitRows(c[terms], blocks),
                            sums = map.Trimmed(c[gradient]);
    Fill(c.stream, 1, c[ones]);
    c.blas->Gemm(MatmulPrecision::kFloat32, 1, c[ones], kNoTrans, samples,
                 kNoTrans, 0, sums);
    if (map.use)
      map.AddPreconditioned(c.blas, {samples}, {}, c[gradient],
                            c[scratch].data);
    else
      AddScaled(c.stream, map.learning_rate, sums, map.change);
  });
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
