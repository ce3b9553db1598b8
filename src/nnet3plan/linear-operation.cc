#include "nnet3plan/linear-operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

LinearOperation::LinearOperation(Tensor *output, Tensor *input,
                                 const LinearMap &map,
                                 std::vector<int32> term_steps)
    : Operation(output),
      input_(input),
      map_(map),
      term_steps_(std::move(term_steps)) {
  output->needs_deriv = input->needs_deriv || !map.change.Empty();
}

Samples LinearOperation::Pending::Resolve(const CommandContext &c) const {
  return {c[values],
          kNoTrans,
          {terms, rows, c.commands.StepRows(), c[term_steps], c[sum_steps],
           c[step_counts], c[scratch].data}};
}

LinearOperation::Pending LinearOperation::SamplesOf(CommandList *commands,
                                                    Buffer values,
                                                    int32 map_rows) const {
  Pending samples = layout_;
  samples.values = values;
  if (samples.terms > 1)
    samples.scratch =
        commands->NewBuffer(values.rows, int64{samples.terms} * map_rows);
  return samples;
}

void LinearOperation::WriteForward(CommandList *commands) {
  const Buffer output = Output()->value;
  if (!term_steps_.empty()) {
    const auto count = static_cast<int32>(term_steps_.size()),
               terms = count / Output()->NumSteps();
    std::vector<int32> sum_steps(input_->times.size() * terms, -1),
        step_counts(input_->NumSteps());
    for (int32 i = 0; i < count; ++i) {
      if (term_steps_[i] < 0) continue;
      sum_steps[term_steps_[i] * terms + i % terms] = i / terms;
      ++step_counts[term_steps_[i]];
    }
    layout_.terms = terms;
    layout_.rows = output.rows;
    layout_.term_steps = commands->AddTable(term_steps_);
    layout_.sum_steps = commands->AddTable(sum_steps);
    layout_.step_counts = commands->AddTable(step_counts);
  }
  const Pending inputs = SamplesOf(commands, input_->value, output.cols);
  commands->Add(
      {inputs.values, inputs.scratch, output},
      [inputs, output, weights = map_.weights](const CommandContext &c) {
        inputs.Resolve(c).Project(c.blas, weights, c[output]);
      });
}

void LinearOperation::WriteBackward(CommandList *commands) {
  if (!map_.change.Empty()) WriteGradient(commands);
  if (!input_->needs_deriv) return;
  const Buffer output_deriv = Output()->deriv;
  const Pending derivs = SamplesOf(commands, input_->deriv, output_deriv.cols);
  const float beta = input_->has_deriv ? 1 : 0;
  input_->has_deriv = true;
  commands->Add({derivs.values, derivs.scratch, output_deriv},
                [derivs, output_deriv, beta,
                 weights = map_.weights](const CommandContext &c) {
                  derivs.Resolve(c).SetFromProjections(c.blas, c[output_deriv],
                                                       weights, beta);
                });
}

void LinearOperation::WriteGradient(CommandList *commands) const {
  const LinearMap map = map_;
  const Buffer output_deriv = Output()->deriv;
  Buffer gradient, scratch;
  int32 map_rows = map.weights.rows;
  if (map.use) {
    const GradientPreconditioner &preconditioner = *map.use->preconditioner;
    map_rows = std::max(map_rows, preconditioner.InputRank());
    gradient = commands->NewBuffer(map.weights.rows, map.weights.stride);
    scratch = commands->NewBuffer(
        1, preconditioner.ScratchFloats(output_deriv.rows, output_deriv.rows));
  }
  const Pending inputs = SamplesOf(commands, input_->value, map_rows);
  commands->AddAside(
      map.component,
      {inputs.values, inputs.scratch, output_deriv, gradient, scratch},
      [=](const CommandContext &c) {
        const Samples samples = inputs.Resolve(c);
        if (!map.use)
          return samples.Correlate(c.blas, map.learning_rate, c[output_deriv],
                                   1, map.change);
        samples.Correlate(c.blas, 1, c[output_deriv], 0, c[gradient]);
        map.AddPreconditioned(c.blas, samples, {c[output_deriv]}, c[gradient],
                              c[scratch].data);
      });
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
