// What the Lower() of a component works with. That adds the operations which
// give `times` of the node, and returns their result.

#pragma once

#include "nnet3plan/lowering.h"
#include "nnet3plan/recurrent-operations.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct NodeLowering : Lowering {
  int32 node, index;  // the latter of its component
  const Component &component;
  const DeviceComponent &on_device;
  const std::vector<DescriptorPart> &parts;  // of its input
  const Times &times;
  const Recurrence *recurrence;  // null outside one
  // Of what Add() makes. A copy may change it, for a step within the component.
  int32 output_dim = component.OutputDim();

  Operand Input() const { return graph.Evaluate(parts, times); }
  Operand StoredInput() const { return graph.EvaluateAsStored(parts, times); }
  // The input at each of the component's offsets, side by side.
  Tensor *SplicedInput() const {
    return graph.Splice(parts, times,
                        {demand[node].offsets, demand.InputTimes(node, times)});
  }
  // The weights, and how this node trains them. Each call is one use of the
  // preconditioner.
  LinearMap Map() const;

  // Adds T(output, input, arguments...).
  template <typename T, typename... Arguments>
  Operand Add(Tensor *input, Arguments &&...arguments) const {
    return {graph
                .Add<T>(input->times, output_dim, input,
                        std::forward<Arguments>(arguments)...)
                ->Output(),
            true};
  }

  // Adds T(output, input, map, arguments...), in a recurrence or outside.
  template <typename T, typename... Arguments>
  Operand AddTrained(Tensor *input, const Arguments &...arguments) const {
    if (recurrence == nullptr || on_device.change.Empty())
      return Add<T>(input, Map(), arguments...);
    JointGradient *joint = recurrence->at(node);
    if (!joint->HasWhole()) {
      const Times &all = joint->Output()->times;
      Tensor *inputs = graph.NewTensor(all, input->value.cols);
      joint->SetWhole(std::make_unique<T>(graph.NewTensor(all, output_dim),
                                          inputs, Map(), arguments...),
                      inputs);
    }
    const Operand part =
        Add<T>(input, LinearMap{index, on_device.weights}, arguments...);
    part.tensor->needs_deriv = true;
    joint->AddPart(input, part.tensor);
    return part;
  }
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
