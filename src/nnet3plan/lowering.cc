#include "nnet3plan/lowering.h"

#include "nnet3plan/component-kind.h"
#include "nnet3plan/node-lowering.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

LinearMap NodeLowering::Map() const {
  LinearMap map = {index, on_device.weights};
  map.rounded_weights = on_device.rounded_weights;
  if (on_device.change.Empty()) return map;
  map.change = on_device.change;
  map.learning_rate = component.As<UpdatableComponent>()->learning_rate;
  if (on_device.preconditioner) {
    preconditioner_uses.push_back({on_device.preconditioner.get()});
    map.use = &preconditioner_uses.back();
  }
  if (on_device.second_row_preconditioner)
    map.second_row_use = &preconditioner_uses.emplace_back(
        PreconditionerUse{on_device.second_row_preconditioner.get()});
  return map;
}

Recurrence StartRecurrence(const Lowering &lowering,
                           const std::vector<int32> &nodes,
                           const PlanRequest &request) {
  Recurrence recurrence;
  for (const int32 node : nodes) {
    const int32 index = lowering.nnet.GetNode(node).component;
    const Times &times = lowering.demand[node].computed;
    if (lowering.nnet.GetNode(node).kind != NetworkNode::kComponent ||
        times.empty())
      continue;
    const Component &component = *lowering.nnet.GetComponent(index);
    if (KindOf(component).spans_frames(component))
      KALDI_ERR
          << "Node '" << lowering.nnet.GetNodeName(node) << "' is a "
          << component.Type()
          << " inside a recurrence, which is not supported; move it outside.";
    if (lowering.device_nnet[index].change.Empty()) continue;
    // Natural gradient must not learn from the times that have no derivative.
    Times trained;
    for (const int32 t : times)
      if (request.HasDerivAt(t)) trained.push_back(t);
    recurrence[node] =
        lowering.graph.Add<JointGradient>(trained.empty() ? times : trained, 1);
  }
  return recurrence;
}

Operand LowerComponentNode(const Lowering &lowering, int32 node,
                           const Times &times, const Recurrence *recurrence) {
  const int32 index = lowering.nnet.GetNode(node).component;
  const Component &component = *lowering.nnet.GetComponent(index);
  return KindOf(component).lower(
      component, {lowering, node, index, component, lowering.device_nnet[index],
                  lowering.demand[node].parts, times, recurrence});
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
