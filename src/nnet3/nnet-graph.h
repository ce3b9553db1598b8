// Questions about the shape of a network's graph.

#pragma once

#include <string>
#include <vector>

#include "nnet3/nnet-nnet.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// All nodes, in groups that each follow the groups they read. A group of
// several nodes, or of one that reads itself, is a recurrence.
std::vector<std::vector<int32>> NodeGroupsInOrder(const Nnet &nnet);
bool NnetIsRecurrent(const Nnet &nnet);
// Whether some node uses an input where it exists, without requiring it. Only
// then can input beyond the network's context change the output.
bool HasOptionalDependencies(const Nnet &nnet);
// Throws, naming a node, on a cycle with no IfDefined or Failover to start it
// or with no step in time.
void CheckCycles(const Nnet &nnet);

// Whether there is an output "output", an input "input" and no other input but
// "ivector".
bool IsSimpleNnet(const Nnet &nnet);

struct NnetContext {
  int32 left = 0;
  int32 right = 0;
};
// The frames of "input" that an output frame needs on each side, at worst.
// Other inputs count as present at all times.
NnetContext ComputeNnetContext(const Nnet &nnet,
                               const std::string &output_name = "output");

// Nodes that no output depends on, and components that no node applies.
std::vector<int32> FindOrphanNodes(const Nnet &nnet);
std::vector<int32> FindOrphanComponents(const Nnet &nnet);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
