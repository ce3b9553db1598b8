// Which times of which nodes a request needs. Context and subsampling follow
// from this alone.

#pragma once

#include <optional>

#include "nnet3/nnet-nnet.h"
#include "nnet3plan/plan-request.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class TimeDemand {
 public:
  struct Node {
    std::vector<DescriptorPart> parts;  // of its input
    // The offsets in time at which it reads its input, and those it must have.
    Times offsets = {0}, required_offsets = {0};
    std::optional<TimeWindow> pooling;  // if so, it needs any one of `offsets`
    Times given;
    // What would be read of it if every optional input existed. A recurrence is
    // followed only as far as the request's times could matter.
    Times wanted;
    Times available;  // the wanted times that are given or computable
    Times computed;
  };

  // Nodes that are computed together.
  struct Group {
    std::vector<int32> nodes;
    bool is_recurrent;
  };

  // Throws, naming a node, if an input is missing.
  TimeDemand(const Nnet &nnet, const PlanRequest &request);

  // Each comes after those that it reads, but for the members of a recurrence.
  const std::vector<int32> &Order() const { return order_; }
  const std::vector<Group> &Groups() const { return groups_; }
  const Node &operator[](int32 node) const { return nodes_[node]; }

  // Whether the term has a value when its descriptor is read at time `t`.
  bool Exists(const DescriptorTerm &term, int32 t) const;
  // The times at which `node` reads its input to make its computed times, or
  // only `times` of them.
  Times InputTimes(int32 node) const {
    return InputTimes(node, nodes_[node].computed);
  }
  Times InputTimes(int32 node, const Times &times) const;

  // The computed times of a recurrence's nodes, in an order that works. Throws
  // if some value depends on itself.
  std::vector<Port> Schedule(const Nnet &nnet, const Group &group) const;

 private:
  bool InputExists(const Node &node, int32 t) const;
  bool IsComputable(const Node &node, int32 t) const;
  // Calls pass(node, times) once for all of each node's times in `field`, to
  // which `pass` may add, on any node.
  template <typename Pass>
  void Spread(const Group &group, Times Node::*field, Pass pass);
  void FindWanted(const Nnet &nnet, const PlanRequest &request);
  void FindAvailable(const Nnet &nnet);
  void FindComputed();
  [[noreturn]] void ReportMissing(const Nnet &nnet, int32 output,
                                  int32 time) const;

  std::vector<int32> order_;
  std::vector<Group> groups_;
  std::vector<Node> nodes_;
};

void SortAndUniq(Times *times);
bool Contains(const Times &times, int32 t);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
