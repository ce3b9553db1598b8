// Which times of which nodes a request needs. Context and subsampling follow
// from this alone.

#pragma once

#include <vector>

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
    Times given;
    // What would be read of it if every optional input existed.
    Times wanted;
    Times available;  // the wanted times that are given or computable
    Times computed;
  };

  // Throws, naming a node, if an input is missing or the network is recurrent.
  TimeDemand(const Nnet &nnet, const PlanRequest &request);

  // Each node comes after those that it reads.
  const std::vector<int32> &Order() const { return order_; }
  const Node &operator[](int32 node) const { return nodes_[node]; }

  // Whether the term has a value when its descriptor is read at time `t`.
  bool Exists(const DescriptorTerm &term, int32 t) const;
  // The times at which `node` reads its input to make its computed times.
  Times InputTimes(int32 node) const;

 private:
  bool InputExists(const Node &node, int32 t) const;
  void FindWanted(const Nnet &nnet);
  void FindAvailable(const Nnet &nnet);
  void FindComputed();
  [[noreturn]] void ReportMissing(const Nnet &nnet, int32 output,
                                  int32 time) const;

  std::vector<int32> order_;
  std::vector<Node> nodes_;
};

void SortAndUniq(Times *times);
bool Contains(const Times &times, int32 t);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
