#pragma once

#include <utility>
#include <vector>

#include "fstext/flat-fst.h"

namespace kaldi {
inline namespace cortado {

// Makes a FlatFst from arcs that are added in any order.
class FstBuilder {
 public:
  explicit FstBuilder(int32 num_states = 0)
      : finals_(num_states, kInfiniteCost) {}

  int32 AddState(float final_cost = kInfiniteCost) {
    finals_.push_back(final_cost);
    return static_cast<int32>(finals_.size()) - 1;
  }
  void SetFinal(int32 state, float cost) { finals_[state] = cost; }
  void AddArc(int32 from, const FlatArc &arc) { arcs_.emplace_back(from, arc); }

  // Each state's arcs keep their order.
  FlatFst Build(int32 start) const;

 private:
  std::vector<float> finals_;
  std::vector<std::pair<int32, FlatArc>> arcs_;
};

}  // namespace cortado
}  // namespace kaldi
