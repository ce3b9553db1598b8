#include "nnet3plan/recurrent-operations.h"

#include <algorithm>

#include "cudamatrix/device-matrix.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

LstmOperation::LstmOperation(Tensor *output, Tensor *input,
                             const LinearMap &map, const LstmCells &cells)
    : Operation(output), input_(input), map_(map), cells_(cells) {
  output->needs_deriv = input->needs_deriv || !map.change.Empty();
}

void LstmOperation::WriteForward(CommandList *commands) {
  const Buffer input = input_->value, output = Output()->value;
  commands->Add({input, output},
                [input, output, cells = cells_](const CommandContext &c) {
                  LstmForward(c.stream, cells, c[input], c[output]);
                });
}

void LstmOperation::WriteBackward(CommandList *commands) {
  const Buffer input = input_->value, output_deriv = Output()->deriv;
  if (input_->needs_deriv) {
    AddToDeriv(commands, input_, [&](Buffer input_deriv) {
      commands->Add({input, output_deriv, input_deriv},
                    [input, output_deriv, input_deriv,
                     cells = cells_](const CommandContext &c) {
                      LstmBackward(c.stream, cells, c[input], c[output_deriv],
                                   c[input_deriv]);
                    });
    });
  }
  // Last, since it changes the statistics that self-repair reads.
  if (!map_.change.Empty()) WriteGradient(commands);
}

void LstmOperation::WriteGradient(CommandList *commands) const {
  const LinearMap map = map_;
  const LstmCells cells = cells_;
  const Buffer input = input_->value, output_deriv = Output()->deriv;
  const Buffer sums =
      commands->NewBuffer(LstmScratchRows(input.rows), map.weights.cols);
  const Buffer gradient =
      commands->NewBuffer(map.weights.rows, map.weights.stride);
  const Buffer scratch =
      map.use ? commands->NewBuffer(
                    1, map.use->preconditioner->ScratchFloats(gradient.rows, 0))
              : Buffer();
  commands->Add({input, output_deriv, sums, gradient, scratch},
                [=](const CommandContext &c) {
                  const MatrixView<float> trimmed = map.Trimmed(c[gradient]);
                  LstmGradient(c.stream, cells, c[input], c[output_deriv],
                               c[sums], trimmed);
                  if (map.use)
                    map.AddPreconditioned(c.blas, {trimmed}, {}, c[gradient],
                                          c[scratch].data);
                  else
                    AddScaled(c.stream, map.learning_rate, trimmed, map.change);
                });
}

JointGradient::JointGradient(Tensor *output) : Operation(output) {
  output->has_deriv = true;
}

void JointGradient::SetWhole(std::unique_ptr<Operation> whole, Tensor *input) {
  whole_ = std::move(whole);
  input_ = input;
  Output()->needs_deriv = whole_->Output()->has_deriv = true;
}

void JointGradient::WriteBackward(CommandList *commands) {
  const Times &times = Output()->times;
  const Buffer derivs = whole_->Output()->deriv;
  std::vector<Tile> tiles;
  for (const auto &[input, output] : parts_) {
    for (int32 step = 0; step < output->NumSteps(); ++step) {
      const auto found =
          std::lower_bound(times.begin(), times.end(), output->times[step]);
      if (found == times.end() || *found != output->times[step]) continue;
      const auto place = static_cast<int32>(found - times.begin());
      tiles.push_back({{input_->value, place, 0},
                       input_->value.cols,
                       0,
                       {{{input->value, step, 0}, 1}}});
      tiles.push_back({{derivs, place, 0}, derivs.cols});
      if (output->has_deriv)
        tiles.back().sources.push_back({{output->deriv, step, 0}, 1});
    }
  }
  commands->AddGather(std::move(tiles));
  whole_->WriteBackward(commands);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
