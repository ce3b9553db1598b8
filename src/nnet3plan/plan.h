// A request compiled into commands.

#pragma once

#include <deque>
#include <vector>

#include "nnet3plan/lowering.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct Plan {
  // `device_nnet` must outlive the plan. Throws if the inputs do not suffice.
  Plan(const Stream &stream, const Nnet &nnet, const DeviceNnet &device_nnet,
       const PlanOptions &options, const PlanRequest &request);

  CommandList commands;
  size_t first_backward_command = 0;
  bool uses_blas = false;
  // One for each port. The inputs hold until the forward pass; the outputs and
  // their derivatives from then until the backward pass.
  std::vector<Buffer> inputs, outputs, output_derivs;
  // In the order of the forward pass.
  std::deque<PreconditionerUse> preconditioner_uses;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
