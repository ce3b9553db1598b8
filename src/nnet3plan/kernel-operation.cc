#include "nnet3plan/kernel-operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

KernelOperation::KernelOperation(Tensor *output, Tensor *input, Forward forward,
                                 Backward backward)
    : Operation(output),
      input_(input),
      forward_(std::move(forward)),
      backward_(std::move(backward)) {
  output->needs_deriv = input != nullptr && input->needs_deriv;
}

void KernelOperation::WriteForward(CommandList *commands) {
  const Buffer input = input_ != nullptr ? input_->value : Buffer(),
               output = Output()->value;
  commands->Add({input, output},
                [input, output, forward = forward_](const CommandContext &c) {
                  forward(c.stream, c[input], c[output]);
                });
}

void KernelOperation::WriteBackward(CommandList *commands) {
  const Buffer input = input_->value, output_deriv = Output()->deriv;
  AddToDeriv(commands, input_, [&](Buffer input_deriv) {
    commands->Add({input, output_deriv, input_deriv},
                  [input, output_deriv, input_deriv,
                   backward = backward_](const CommandContext &c) {
                    backward(c.stream, c[input], c[output_deriv],
                             c[input_deriv]);
                  });
  });
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
