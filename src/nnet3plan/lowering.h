// Turns component nodes into operations, by the table in component-kind.h.

#pragma once

#include <deque>

#include "nnet3plan/linear-map.h"
#include "nnet3plan/operation-graph.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct PlanOptions {
  bool trains = false;  // whether there is a backward pass
  bool stores_stats = false;
};

struct Lowering {
  const Nnet &nnet;
  const DeviceNnet &device_nnet;
  const PlanOptions &options;
  const TimeDemand &demand;
  OperationGraph &graph;
  std::deque<PreconditionerUse> &preconditioner_uses;
};

class JointGradient;
// The trained nodes of a recurrence, and what takes each one's gradient.
using Recurrence = std::map<int32, JointGradient *>;

// Call before lowering any of the nodes. Throws if one has a component that
// cannot be applied a few times at a time.
Recurrence StartRecurrence(const Lowering &lowering,
                           const std::vector<int32> &nodes,
                           const PlanRequest &request);

// Adds the operations that give `times` of a component node: all its computed
// times, unless it is part of `recurrence`.
Operand LowerComponentNode(const Lowering &lowering, int32 node,
                           const Times &times, const Recurrence *recurrence);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
