#include "nnet3plan/clipping-lowering.h"

#include "cudamatrix/derivative-limits.h"
#include "cudamatrix/device-matrix.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

class ClippingOperation final : public Operation {
 public:
  ClippingOperation(Tensor *output, Tensor *input,
                    const DerivativeLimits &limits,
                    const ClippingRepair &repair = {})
      : Operation(output), input_(input), limits_(limits), repair_(repair) {
    output->needs_deriv = input->needs_deriv;
  }

  void WriteForward(CommandList *commands) override {
    const Buffer input = input_->value, output = Output()->value;
    commands->Add({input, output},
                  [=, scale = limits_.scale](const CommandContext &c) {
                    CopyScaled(c.stream, scale, c[input], c[output]);
                  });
  }

  void WriteBackward(CommandList *commands) override {
    const Buffer from = Output()->deriv, values = input_->value,
                 scratch = commands->NewBuffer(from.rows, kNumLimitCounts);
    const Table times = commands->AddTable(Output()->times);
    const DerivativeLimits limits = limits_;
    const ClippingRepair repair = repair_;
    AddToDeriv(commands, input_, [&](Buffer to) {
      commands->Add({from, scratch, to}, [=](const CommandContext &c) {
        LimitDerivatives(c.stream, limits, c[times], c.commands.StepRows(),
                         c[from], c[scratch], c[to]);
      });
      if (repair.scale == 0 || repair.least_proportion >= 1) return;
      commands->Add({values, scratch, to}, [=](const CommandContext &c) {
        RepairClipped(c.stream, repair, limits.counts, c[values], c[scratch],
                      c[to]);
      });
    });
  }

 private:
  Tensor *input_;
  DerivativeLimits limits_;
  ClippingRepair repair_;
};

Matrix<double> RowCounts(const ClippingComponent &component) {
  Matrix<double> counts(1, kNumLimitCounts);
  counts(0, kRowsLimited) = component.count;
  counts(0, kRowsClipped) = component.num_clipped;
  return counts;
}

void SetRowCounts(MatrixView<const double> counts,
                  ClippingComponent *component) {
  component->count = counts(0, kRowsLimited);
  component->num_clipped = counts(0, kRowsClipped);
}

}  // namespace

Operand Lower(const BackpropTruncationComponent &limit,
              const NodeLowering &at) {
  return at.Add<ClippingOperation>(
      at.Input().tensor,
      DerivativeLimits{at.on_device.stats.data, limit.clipping_threshold,
                       /*clips_elements=*/false, limit.scale,
                       limit.zeroing_threshold, limit.zeroing_interval,
                       limit.recurrence_interval});
}

Matrix<double> StatsOf(const BackpropTruncationComponent &limit) {
  Matrix<double> counts = RowCounts(limit);
  counts(0, kRowsAtBoundaries) = limit.num_zeroing_boundaries;
  counts(0, kRowsDropped) = limit.num_zeroed;
  return counts;
}

void SetStats(MatrixView<const double> counts,
              BackpropTruncationComponent *limit) {
  SetRowCounts(counts, limit);
  limit->num_zeroing_boundaries = counts(0, kRowsAtBoundaries);
  limit->num_zeroed = counts(0, kRowsDropped);
}

Operand Lower(const ClipGradientComponent &clip, const NodeLowering &at) {
  if (!at.options.trains) return at.StoredInput();
  if (clip.clipping_threshold == 0)
    return {at.graph.Copy(at.parts, at.times, 0), true};
  return at.Add<ClippingOperation>(
      at.Input().tensor,
      DerivativeLimits{at.on_device.stats.data, clip.clipping_threshold,
                       !clip.norm_based_clipping},
      ClippingRepair{clip.self_repair_threshold, clip.self_repair_target,
                     clip.self_repair_scale});
}

Matrix<double> StatsOf(const ClipGradientComponent &clip) {
  Matrix<double> counts = RowCounts(clip);
  counts(0, kLimitCalls) = clip.num_backpropped;
  counts(0, kLimitRepairs) = clip.num_self_repaired;
  return counts;
}

void SetStats(MatrixView<const double> counts, ClipGradientComponent *clip) {
  SetRowCounts(counts, clip);
  clip->num_backpropped = counts(0, kLimitCalls);
  clip->num_self_repaired = counts(0, kLimitRepairs);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
