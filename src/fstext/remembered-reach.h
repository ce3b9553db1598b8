#pragma once

#include <fst/label-reachable.h>

#include <unordered_map>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// OpenFst's search for the arcs of a grammar state that an HCL state can reach,
// with a memory of the costly answers. Every history backs off to the same few
// pairs, each of which takes a binary search for each interval of labels.
template <typename Accumulator,
          typename Base = fst::LabelReachable<fst::StdArc, Accumulator>>
class RememberedReach : public Base {
 public:
  using Base::Base;
  using Base::Reach;
  RememberedReach(const RememberedReach &other, bool safe)
      : Base(other, safe) {}

  void SetState(int32 hcl_state, int32 grammar_state = fst::kNoStateId) {
    Base::SetState(hcl_state, grammar_state);
    hcl_state_ = hcl_state;
    grammar_state_ = grammar_state;
  }

  // The matcher always asks about all of the state's arcs, with their weights.
  template <typename Iterator>
  bool Reach(Iterator *arcs, ssize_t begin, ssize_t end, bool with_weight) {
    const auto search = [&]() -> Answer {
      Base::Reach(arcs, begin, end, with_weight);
      return {Base::ReachBegin(), Base::ReachEnd(), Base::ReachWeight()};
    };
    if (end - begin < kCostly ||
        Base::GetData()->GetIntervalSet(hcl_state_).Size() < kCostly) {
      answer_ = search();
    } else {
      if (answers_.size() == kMostAnswers) answers_.clear();
      const auto [entry, is_new] =
          answers_.try_emplace(int64{hcl_state_} << 32 | grammar_state_);
      if (is_new) entry->second = search();
      answer_ = entry->second;
    }
    return answer_.begin >= 0;
  }
  ssize_t ReachBegin() const { return answer_.begin; }
  ssize_t ReachEnd() const { return answer_.end; }
  fst::TropicalWeight ReachWeight() const { return answer_.weight; }

 private:
  static constexpr int32 kCostly = 8;  // arcs, and intervals
  static constexpr size_t kMostAnswers = 1 << 17;
  struct Answer {
    ssize_t begin = -1, end = -1;
    fst::TropicalWeight weight;
  };

  int32 hcl_state_ = 0, grammar_state_ = 0;
  Answer answer_;
  std::unordered_map<int64, Answer> answers_;
};

}  // namespace cortado
}  // namespace kaldi
