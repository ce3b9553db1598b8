// Turns each kind of component into operations.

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

// Adds the operations that give a component node's computed times.
Operand LowerComponentNode(const Lowering &lowering, int32 node);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
