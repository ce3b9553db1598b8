// What a plan computes. Every sequence of a minibatch has the same times, and
// every matrix is time-major: row step * num_sequences + n holds time
// times[step] of sequence n.

#pragma once

#include <limits>
#include <tuple>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Sorted and distinct.
using Times = std::vector<int32>;

// `count` times, starting at `first`.
inline Times EvenTimes(int32 first, int32 count, int32 spacing = 1) {
  Times times(count);
  for (int32 i = 0; i < count; ++i) times[i] = first + i * spacing;
  return times;
}

// A matrix that the caller fills or reads.
struct Port {
  int32 node;
  Times times;

  bool operator==(const Port &other) const {
    return node == other.node && times == other.times;
  }
};

struct PlanRequest {
  int32 num_sequences = 1;
  // Any node may be given or asked for. Times that are given are not computed.
  std::vector<Port> inputs, outputs;
  // Derivatives at other times count as zero.
  int32 min_deriv_time = std::numeric_limits<int32>::min();
  int32 max_deriv_time = std::numeric_limits<int32>::max();

  bool HasDerivAt(int32 t) const {
    return t >= min_deriv_time && t <= max_deriv_time;
  }

  bool operator==(const PlanRequest &other) const {
    return Fields() == other.Fields();
  }

 private:
  std::tuple<int32, int32, int32, const std::vector<Port> &,
             const std::vector<Port> &>
  Fields() const {
    return {num_sequences, min_deriv_time, max_deriv_time, inputs, outputs};
  }
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
