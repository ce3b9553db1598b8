#include "nnet3plan/attention-lowering.h"

#include <algorithm>

#include "cudamatrix/attention.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

class AttentionOperation final : public Operation {
 public:
  // Adds to `stats` unless that is empty.
  AttentionOperation(Tensor *output, Tensor *input, Times offsets,
                     const Attention &attention, MatrixView<double> stats)
      : Operation(output),
        input_(input),
        offsets_(std::move(offsets)),
        pending_{attention},
        stats_(stats) {
    output->needs_deriv = input->needs_deriv;
  }

  void WriteForward(CommandList *commands) override {
    pending_.input_steps =
        AddSteps(commands, Output()->times, 1, input_->times);
    const Buffer input = input_->value, output = Output()->value,
                 weights = commands->NewBuffer(output.rows,
                                               int64{pending_.attention.heads} *
                                                   pending_.attention.window),
                 scratch = commands->NewBuffer(weights.rows, weights.cols);
    weights_ = weights;
    commands->Add({input, scratch, weights, output},
                  [=, pending = pending_](const CommandContext &c) {
                    AttentionForward(c.stream, pending.Resolve(c), c[input],
                                     c[scratch], c[weights], c[output]);
                  });
    if (stats_.Empty()) return;
    const Buffer terms =
        commands->NewBuffer(output.rows, int64{stats_.rows} * stats_.cols);
    commands->Add({weights, terms},
                  [=, stats = stats_](const CommandContext &c) {
                    AddAttentionStats(c.stream, c[weights], c[terms], stats);
                  });
  }

  void WriteBackward(CommandList *commands) override {
    pending_.output_steps =
        AddSteps(commands, input_->times, -1, Output()->times);
    const Buffer input = input_->value, weights = weights_,
                 output_deriv = Output()->deriv,
                 scratch =
                     commands->NewBuffer(int64{2} * weights.rows, weights.cols);
    const Pending pending = pending_;
    AddToDeriv(commands, input_, [&](Buffer input_deriv) {
      commands->Add({input, weights, output_deriv, scratch, input_deriv},
                    [=](const CommandContext &c) {
                      AttentionBackward(c.stream, pending.Resolve(c), c[input],
                                        c[weights], c[output_deriv], c[scratch],
                                        c[input_deriv]);
                    });
    });
  }

 private:
  // An Attention whose tables have no memory yet.
  struct Pending {
    Attention attention;
    Table input_steps = {}, output_steps = {};

    Attention Resolve(const CommandContext &c) const {
      Attention resolved = attention;
      resolved.step_rows = c.commands.StepRows();
      resolved.input_steps = c[input_steps];
      resolved.output_steps = c[output_steps];
      return resolved;
    }
  };

  // For each time and offset, where time + sign * offset is among `others`.
  Table AddSteps(CommandList *commands, const Times &times, int32 sign,
                 const Times &others) const {
    std::vector<int32> steps;
    for (const int32 t : times) {
      for (const int32 offset : offsets_) {
        const auto [first, end] =
            std::equal_range(others.begin(), others.end(), t + sign * offset);
        steps.push_back(
            first == end ? -1 : static_cast<int32>(first - others.begin()));
      }
    }
    return commands->AddTable(steps);
  }

  Tensor *input_;
  Times offsets_;
  Pending pending_;
  MatrixView<double> stats_;
  Buffer weights_;
};

}  // namespace

Operand Lower(const RestrictedAttentionComponent &attention,
              const NodeLowering &at) {
  Tensor *input =
      at.graph.Evaluate(at.parts, at.demand.InputTimes(at.node, at.times))
          .tensor;
  const Operation *operation = at.graph.Add<AttentionOperation>(
      at.times, at.output_dim, input, attention.AllTimeOffsets(),
      Attention{attention.num_heads, attention.key_dim, attention.value_dim,
                attention.WindowSize(), attention.num_left_inputs,
                attention.key_scale},
      at.options.stores_stats ? at.on_device.stats : MatrixView<double>());
  return {operation->Output(), true};
}

Matrix<double> StatsOf(const RestrictedAttentionComponent &attention) {
  const int32 window = attention.WindowSize();
  Matrix<double> stats(attention.num_heads, window + 2);
  for (int32 head = 0; head < attention.entropy_stats.Dim(); ++head) {
    std::copy_n(attention.posterior_stats.RowData(head), window,
                stats.RowData(head));
    stats(head, window) = attention.entropy_stats(head);
    stats(head, window + 1) = attention.stats_count;
  }
  return stats;
}

void SetStats(MatrixView<const double> stats,
              RestrictedAttentionComponent *attention) {
  const int32 window = attention->WindowSize();
  attention->posterior_stats = Matrix<double>(stats.ColRange(0, window));
  attention->entropy_stats.Resize(stats.rows);
  for (int32 head = 0; head < stats.rows; ++head)
    attention->entropy_stats(head) = stats(head, window);
  attention->stats_count = stats(0, window + 1);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
