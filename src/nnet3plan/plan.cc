#include "nnet3plan/plan.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

void LowerNode(const Lowering &lowering, int32 index, const Times &times,
               const Recurrence *recurrence) {
  const NetworkNode &node = lowering.nnet.GetNode(index);
  if (node.kind == NetworkNode::kDimRange)
    return lowering.graph.DefineRange(index, times, node.input.node,
                                      node.dim_offset);
  Operand operand = node.kind == NetworkNode::kComponent
                        ? LowerComponentNode(lowering, index, times, recurrence)
                        : lowering.graph.EvaluateAsStored(
                              lowering.demand[index].parts, times);
  // Its gradient is taken later, from the tensor as it is now.
  operand.exclusive &= recurrence == nullptr;
  lowering.graph.Define(index, times, operand);
}

void LowerGroup(const Lowering &lowering, const TimeDemand::Group &group,
                const PlanRequest &request) {
  if (group.is_recurrent) {
    const Recurrence recurrence =
        StartRecurrence(lowering, group.nodes, request);
    for (const Port &part : lowering.demand.Schedule(lowering.nnet, group))
      LowerNode(lowering, part.node, part.times, &recurrence);
  } else if (const Times &times = lowering.demand[group.nodes[0]].computed;
             !times.empty()) {
    LowerNode(lowering, group.nodes[0], times, nullptr);
  }
}

// Outputs that are trained get a tensor each, since each has a derivative.
Tensor *OutputTensor(const Lowering &lowering, const Port &port) {
  DescriptorTerm term;
  term.node = port.node;
  const std::vector<DescriptorPart> parts = {
      {lowering.nnet.NodeDim(port.node), 0, {term}}};
  const Operand operand = lowering.graph.Evaluate(parts, port.times);
  return operand.exclusive || !lowering.options.trains
             ? operand.tensor
             : lowering.graph.Copy(parts, port.times, 1);
}

// Returns a tensor for each output port. Unless it is trained, one is taken as
// soon as its node is known, so that a few steps of a tensor do not keep all of
// it to the end.
std::vector<Tensor *> LowerNodes(const Lowering &lowering,
                                 const PlanRequest &request) {
  std::vector<Tensor *> outputs(request.outputs.size());
  for (const TimeDemand::Group &group : lowering.demand.Groups()) {
    LowerGroup(lowering, group, request);
    for (size_t i = 0; i < outputs.size() && !lowering.options.trains; ++i)
      if (std::count(group.nodes.begin(), group.nodes.end(),
                     request.outputs[i].node) > 0)
        outputs[i] = OutputTensor(lowering, request.outputs[i]);
  }
  for (size_t i = 0; i < outputs.size(); ++i)
    if (!outputs[i]) outputs[i] = OutputTensor(lowering, request.outputs[i]);
  return outputs;
}

void WriteBackward(const OperationGraph &graph, const PlanRequest &request,
                   CommandList *commands) {
  const auto &operations = graph.Operations();
  for (auto next = operations.rbegin(); next != operations.rend(); ++next) {
    const Tensor &output = *(*next)->Output();
    if (!output.needs_deriv || !output.has_deriv) continue;
    std::vector<bool> within_limits;
    for (const int32 t : output.times)
      within_limits.push_back(request.HasDerivAt(t));
    ZeroDerivExcept(commands, output, within_limits);
    (*next)->WriteBackward(commands);
  }
  commands->JoinBranches();
}

}  // namespace

Plan::Plan(const Stream &stream, const Nnet &nnet,
           const DeviceNnet &device_nnet, const PlanOptions &options,
           const PlanRequest &request)
    : commands(request.num_sequences) {
  const TimeDemand demand(nnet, request);
  OperationGraph graph(nnet, request, demand, &commands);
  const Lowering lowering = {nnet,   device_nnet, options,
                             demand, graph,       preconditioner_uses};
  for (const Port &port : request.inputs) {
    Tensor *tensor = graph.NewTensor(port.times, nnet.NodeDim(port.node));
    graph.Define(port.node, port.times, {tensor, false});
    inputs.push_back(tensor->value);
  }
  for (Tensor *tensor : LowerNodes(lowering, request)) {
    tensor->has_deriv = options.trains;
    outputs.push_back(tensor->value);
    output_derivs.push_back(options.trains ? tensor->deriv : Buffer());
  }
  for (PreconditionerUse &use : preconditioner_uses)
    for (const PreconditionerUse &other : preconditioner_uses)
      use.learns_at_once |=
          &other != &use && other.preconditioner == use.preconditioner;

  commands.Add(inputs, nullptr);
  for (const auto &operation : graph.Operations()) {
    operation->WriteForward(&commands);
    uses_blas |= operation->UsesBlas();
  }
  commands.Add(output_derivs, nullptr);
  commands.Add(outputs, nullptr);
  commands.Add(output_derivs, nullptr);
  first_backward_command = commands.Size();
  if (options.trains) WriteBackward(graph, request, &commands);
  commands.Finish(stream);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
