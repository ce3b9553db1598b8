#include "nnet3plan/gru-lowering.h"

#include <algorithm>

#include "cudamatrix/gru.h"
#include "nnet3plan/kernel-operation.h"
#include "nnet3plan/linear-operation.h"
#include "nnet3plan/per-element-operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

class GruOperation final : public Operation {
 public:
  // Nothing else may read `feedback`, which depends on `input`.
  GruOperation(Tensor *output, Tensor *input, Tensor *feedback,
               const GruCells &cells)
      : Operation(output), input_(input), feedback_(feedback), cells_(cells) {
    output->needs_deriv = feedback->needs_deriv;
  }

  void WriteForward(CommandList *commands) override {
    const Buffer input = input_->value, feedback = feedback_->value,
                 output = Output()->value;
    commands->Add({input, feedback, output}, [=, cells = cells_](
                                                 const CommandContext &c) {
      GruForward(c.stream, cells, c[input], c[feedback], c[output]);
    });
  }

  void WriteBackward(CommandList *commands) override {
    const Buffer input = input_->value, output = Output()->value,
                 output_deriv = Output()->deriv,
                 feedback_deriv = feedback_->deriv,
                 scratch = commands->NewBuffer(
                     input.rows, int64{kNumGruStats} * cells_.dim);
    const GruCells cells = cells_;
    feedback_->has_deriv = true;
    AddToDeriv(commands, input_, [&](Buffer input_deriv) {
      commands->Add(
          {input, output, output_deriv, scratch, feedback_deriv, input_deriv},
          [=](const CommandContext &c) {
            GruBackward(c.stream, cells, c[input], c[output], c[output_deriv],
                        c[scratch], c[feedback_deriv], c[input_deriv]);
          });
    });
  }

 private:
  Tensor *input_, *feedback_;
  GruCells cells_;
};

// The operation `Feedback` applies the weights to the state.
template <typename Feedback, typename... Arguments>
Operand LowerGru(const GruComponent &gru, int32 reset_dim,
                 const NodeLowering &at, Arguments... arguments) {
  const GruCells cells{gru.CellDim(), reset_dim, at.on_device.stats,
                       gru.self_repair_threshold, gru.self_repair_scale};
  Tensor *input = at.Input().tensor;
  NodeLowering inner = at;
  inner.output_dim = gru.linear_params.NumCols();
  const Operand state = inner.Add<KernelOperation>(
      input,
      [cells](const Stream &stream, auto... matrices) {
        GruStateForward(stream, cells, matrices...);
      },
      [cells](const Stream &stream, auto... matrices) {
        GruStateBackward(stream, cells, matrices...);
      });
  inner.output_dim = cells.dim;
  const Operand feedback =
      inner.AddTrained<Feedback>(state.tensor, arguments...);
  return at.Add<GruOperation>(input, feedback.tensor, cells);
}

}  // namespace

Operand Lower(const GruNonlinearityComponent &gru, const NodeLowering &at) {
  return LowerGru<LinearOperation>(gru, gru.RecurrentDim(), at);
}

Operand Lower(const OutputGruNonlinearityComponent &gru,
              const NodeLowering &at) {
  return LowerGru<PerElementOperation>(gru, 0, at,
                                       PerElementOperation::kScales);
}

Matrix<double> StatsOf(const GruComponent &gru) {
  const int32 dim = gru.CellDim();
  Matrix<double> stats(kNumGruStats, dim);
  std::copy_n(gru.value_sum.Data(), dim, stats.RowData(kGruValueSum));
  std::copy_n(gru.deriv_sum.Data(), dim, stats.RowData(kGruSlopeSum));
  stats(kGruRepairs, 0) = gru.self_repair_total;
  std::fill_n(stats.RowData(kGruCount), dim, gru.count);
  return stats;
}

void SetStats(MatrixView<const double> stats, GruComponent *gru) {
  gru->value_sum = Vector<double>(stats.Row(kGruValueSum));
  gru->deriv_sum = Vector<double>(stats.Row(kGruSlopeSum));
  gru->self_repair_total = Vector<double>(stats.Row(kGruRepairs)).Sum();
  gru->count = stats(kGruCount, 0);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
