#include "nnet3plan/row-operations.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

void AddColumnGather(CommandList *commands, Buffer from,
                     const std::vector<int32> &columns, Buffer to) {
  const Table table = commands->AddTable(columns);
  commands->Add({from, to}, [=](const CommandContext &c) {
    GatherColumns(c.stream, c[from], c[table], c[to]);
  });
}

}  // namespace

RowFunctionOperation::RowFunctionOperation(Tensor *output, Tensor *input,
                                           RowFunction function, int32 blocks)
    : Operation(output), input_(input), function_(function), blocks_(blocks) {
  output->needs_deriv = input->needs_deriv;
}

void RowFunctionOperation::WriteForward(CommandList *commands) {
  const Buffer input = input_->value, output = Output()->value;
  commands->Add({input, output}, [input, output, function = function_,
                                  blocks = blocks_](const CommandContext &c) {
    RowFunctionForward(c.stream, function, SplitRows(c[input], blocks),
                       SplitRows(c[output], blocks));
  });
}

void RowFunctionOperation::WriteBackward(CommandList *commands) {
  const Buffer kept = function_.BackwardReadsInput() ? input_->value
                                                     : Output()->value,
               output_deriv = Output()->deriv;
  AddToDeriv(commands, input_, [&](Buffer input_deriv) {
    commands->Add({kept, output_deriv, input_deriv},
                  [kept, output_deriv, input_deriv, function = function_,
                   blocks = blocks_](const CommandContext &c) {
                    RowFunctionBackward(c.stream, function,
                                        SplitRows(c[kept], blocks),
                                        SplitRows(c[output_deriv], blocks),
                                        SplitRows(c[input_deriv], blocks));
                  });
  });
}

PermuteOperation::PermuteOperation(Tensor *output, Tensor *input,
                                   std::vector<int32> columns)
    : Operation(output), input_(input), columns_(std::move(columns)) {
  output->needs_deriv = input->needs_deriv;
}

void PermuteOperation::WriteForward(CommandList *commands) {
  AddColumnGather(commands, input_->value, columns_, Output()->value);
}

void PermuteOperation::WriteBackward(CommandList *commands) {
  std::vector<int32> inverse(columns_.size());
  for (size_t c = 0; c < columns_.size(); ++c)
    inverse[columns_[c]] = static_cast<int32>(c);
  AddToDeriv(commands, input_, [&](Buffer input_deriv) {
    AddColumnGather(commands, Output()->deriv, inverse, input_deriv);
  });
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
