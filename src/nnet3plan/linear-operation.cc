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
  return {c.Any(values),
          kNoTrans,
          {terms, rows, c.commands.StepRows(), c[term_steps], c[sum_steps],
           c[step_counts], c.Any(scratch).data}};
}

LinearOperation::Pending LinearOperation::SamplesOf(CommandList *commands,
                                                    Buffer values,
                                                    int32 map_rows,
                                                    Element terms) const {
  Pending samples = layout_;
  samples.values = values;
  if (samples.terms > 1)
    samples.scratch = commands->NewBuffer(
        values.rows, AlignedStride(samples.terms * map_rows), terms);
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
  const Pending inputs =
      SamplesOf(commands, input_->value, output.cols, output.element);
  commands->Add(
      {inputs.values, inputs.scratch, output},
      [inputs, output, weights = map_.WeightsIn(inputs.values.element)](
          const CommandContext &c) {
        inputs.Resolve(c).Project(c.blas, weights, c.Any(output));
      });
}

void LinearOperation::WriteBackward(CommandList *commands) {
  const Element element = input_->value.element;
  const Buffer output_deriv = DerivIn(element, *Output(), commands);
  if (!map_.change.Empty()) WriteGradient(commands, output_deriv);
  if (!input_->needs_deriv) return;
  const Pending derivs =
      SamplesOf(commands, input_->deriv, map_.weights.rows, element);
  const float beta = input_->has_deriv ? 1 : 0;
  input_->has_deriv = true;
  commands->Add({derivs.values, derivs.scratch, output_deriv},
                [derivs, output_deriv, beta,
                 weights = map_.WeightsIn(element)](const CommandContext &c) {
                  derivs.Resolve(c).SetFromProjections(
                      c.blas, c.Any(output_deriv).FirstCols(weights.rows),
                      weights, beta);
                });
}

void LinearOperation::WriteGradient(CommandList *commands,
                                    Buffer output_deriv) const {
  const LinearMap map = map_;
  Buffer gradient, scratch;
  int32 map_rows = map.weights.rows;
  if (map.use) {
    const GradientPreconditioner &preconditioner = *map.use->preconditioner;
    map_rows = std::max(map_rows, preconditioner.InputRank());
    gradient = commands->NewBuffer(map.weights.rows, map.weights.stride);
    scratch = commands->NewBuffer(
        1, preconditioner.ScratchFloats(output_deriv.rows, output_deriv.rows));
  }
  const Pending inputs =
      SamplesOf(commands, input_->value, map_rows, output_deriv.element);
  commands->AddAside(
      map.component,
      {inputs.values, inputs.scratch, output_deriv, gradient, scratch},
      [=](const CommandContext &c) {
        const Samples samples = inputs.Resolve(c);
        const AnyMatrix derivs =
            c.Any(output_deriv).FirstCols(map.weights.rows);
        if (!map.use)
          return samples.Correlate(c.blas, map.learning_rate, derivs, 1,
                                   map.change);
        samples.Correlate(c.blas, 1, derivs, 0, c[gradient]);
        map.AddPadded(
            c.blas, samples, {derivs},
            c[gradient].ColRange(0, samples.values.cols * samples.splice.terms),
            c[scratch].data);
      });
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
