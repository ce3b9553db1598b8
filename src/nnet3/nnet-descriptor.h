// A descriptor says how a node's input is assembled from other nodes' outputs,
// as in "Append(Offset(tdnn1, -1), ReplaceIndex(ivector, t, 0))".

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Limits on what a model may state. They keep arithmetic on times and columns
// within int32.
constexpr int32 kMaxTimeOffset = 100000;
constexpr int32 kMaxDim = 1 << 24;

// An expression tree. In the normal form that Parse() returns, Append is only
// at the root; Sum and Failover (two arguments each), IfDefined and Const come
// next; then the operations on indexes. Scale is folded into the leaves.
struct Descriptor {
  enum Op {
    kNode,   // `value` times the output of `node`
    kConst,  // `dim` copies of `value`
    kAppend,
    kSum,
    kFailover,   // the first argument where it exists, else the second
    kIfDefined,  // the argument where it exists, else zero
    kSwitch,     // argument number t modulo their count
    kOffset,     // adds `t` and `x` to the indexes
    kRound,      // rounds time down to a multiple of `t`
    kReplaceT,   // reads time `t`
    kReplaceX,   // reads extra index `x`
  };

  Op op = kNode;
  std::vector<Descriptor> args;
  int32 node = -1;
  float value = 1.0f;
  int32 dim = 0;
  int32 t = 0;
  int32 x = 0;

  // `node_index` returns the number of a node, or throws.
  static Descriptor Parse(
      const std::string &text,
      const std::function<int32(const std::string &)> &node_index);
  std::string ToString(
      const std::function<std::string(int32)> &node_name) const;
  // Throws if arguments that must agree in dimension do not.
  int32 Dim(const std::function<int32(int32)> &node_dim) const;
  // The shift in time after which the expression repeats itself.
  int32 Modulus() const;

  // Calls `visit` on each kNode leaf.
  void ForEachLeaf(const std::function<void(const Descriptor &)> &visit) const;
  void EditLeaves(const std::function<void(Descriptor *)> &edit);
};

// The least common multiple; throws if that exceeds kMaxTimeOffset.
int32 CombineModuli(int32 a, int32 b);

// Maps the time that is wanted to the time that is read.
struct TimeMap {
  struct Step {
    enum Kind { kOffset, kRound, kReplace } kind;
    int32 value;
  };
  std::vector<Step> steps;  // applied first to last

  int32 Apply(int32 t) const {
    for (const Step &step : steps) {
      if (step.kind == Step::kOffset) t += step.value;
      if (step.kind == Step::kRound)
        t = DivideRoundingDown(t, step.value) * step.value;
      if (step.kind == Step::kReplace) t = step.value;
    }
    return t;
  }
};

struct DescriptorTerm {
  int32 node = -1;
  float scale = 1.0f;
  bool optional = false;  // zero where the node cannot be computed
  TimeMap time;
};

// `dim` columns that hold `constant` plus the sum of the terms.
struct DescriptorPart {
  int32 dim = 0;
  float constant = 0.0f;
  std::vector<DescriptorTerm> terms;
};

// The parts that a descriptor appends. Throws, naming the operation, for
// Failover, Switch, any use of the x index, and IfDefined around a Sum.
std::vector<DescriptorPart> FlattenDescriptor(
    const Descriptor &descriptor, const std::function<int32(int32)> &node_dim);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
