#include "nnet3plan/activation-operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

ActivationOperation::ActivationOperation(Tensor *output, Tensor *input)
    : Operation(output), input_(input) {
  output->needs_deriv = input->needs_deriv;
  pending_.input = input->value;
}

Activation *ActivationOperation::AddStage(Stage stage) {
  KALDI_ASSERT(Accepts(stage));
  last_stage_ = stage;
  return &pending_.activation;
}

void ActivationOperation::AddMask(const RandomMask &mask, const uint64 *seed,
                                  std::vector<int32> steps) {
  AddStage(kMask);
  mask_ = mask;
  seed_ = seed;
  mask_steps_ = std::move(steps);
}

void ActivationOperation::AddBypass(Selection bypass) {
  AddStage(kBypass)->bypass_scale = bypass.scale;
  Output()->needs_deriv |= bypass.tensor->needs_deriv;
  bypass_ = std::move(bypass);
}

Activation ActivationOperation::Pending::Resolve(
    const CommandContext &c) const {
  Activation resolved = activation;
  resolved.input = c.Any(input);
  resolved.step_rows = c.commands.StepRows();
  resolved.mask = c[mask];
  resolved.mask_steps = c[mask_steps];
  resolved.bypass_steps = c[bypass_steps];
  resolved.memo = c[memo];
  return resolved;
}

void ActivationOperation::WriteForward(CommandList *commands) {
  const Buffer output = Output()->value;
  if (pending_.activation.batch_norm.block_dim > 0 ||
      !pending_.activation.nonlinearity_stats.Empty())
    pending_.memo = commands->NewBuffer(ActivationMemoRows(), output.cols);
  if (!mask_steps_.empty()) {
    pending_.mask = commands->NewBuffer(
        int64{mask_steps_.back() + 1} * commands->StepRows(), output.cols);
    pending_.mask_steps = commands->AddTable(mask_steps_);
    commands->Add(
        {pending_.mask}, [spec = mask_, seed = seed_,
                          mask = pending_.mask](const CommandContext &c) {
          DrawMask(c.stream, spec, seed, c.commands.StepRows(), c[mask]);
        });
  }
  Buffer bypass;
  if (bypass_.tensor) {
    bypass = bypass_.tensor->value;
    pending_.bypass_steps = commands->AddTable(bypass_.steps);
  }
  commands->Add({pending_.input, pending_.mask, pending_.memo, bypass, output},
                [pending = pending_, bypass, output](const CommandContext &c) {
                  Activation activation = pending.Resolve(c);
                  activation.bypass = c.Any(bypass);
                  ActivationForward(c.stream, activation, c.Any(output));
                });
}

void ActivationOperation::WriteBackward(CommandList *commands) {
  Buffer bypass_deriv;
  bool adds = false;
  if (Tensor *source = bypass_.tensor; source && source->needs_deriv) {
    bypass_deriv = source->deriv;
    adds = source->has_deriv;
    std::vector<bool> written(source->NumSteps(), adds);
    for (const int32 step : bypass_.steps)
      if (step >= 0) written[step] = true;
    ZeroDerivExcept(commands, *source, written);
    source->has_deriv = true;
  }
  const Buffer output_deriv = Output()->deriv;
  const Pending &pending = pending_;
  AddToDeriv(commands, input_, [&](Buffer input_deriv) {
    commands->Add({pending.input, pending.mask, pending.memo, output_deriv,
                   input_deriv, bypass_deriv},
                  [=](const CommandContext &c) {
                    ActivationBackward(c.stream, pending.Resolve(c),
                                       {c.Any(output_deriv), c.Any(input_deriv),
                                        c.Any(bypass_deriv), adds});
                  });
  });
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
