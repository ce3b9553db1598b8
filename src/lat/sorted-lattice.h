// A raw lattice made ready for determinization.

#pragma once

#include <vector>

#include "base/span.h"
#include "lat/raw-lattice.h"

namespace kaldi {
inline namespace cortado {

// Has only what lies on a path within a beam of the best. States are in
// topological order from 0; the last is the only final one, and is entered by
// arcs with the word kEnd that carry the final costs.
class SortedLattice {
 public:
  static constexpr int32 kEnd = -1;
  struct Arc {
    int32 to;
    int32 transition_id;
    int32 word;
    float graph_cost;
    float acoustic_cost;
    // How much worse the best way on through this arc is than its source's
    // best.
    float detour;
  };

  // Reuses its memory. Throws on a cycle.
  void Assign(const RawLattice &raw, float beam);

  // Zero if there is no complete path.
  int32 NumStates() const { return static_cast<int32>(states_.size()) - 1; }
  size_t NumArcs() const { return arcs_.size(); }
  Span<const Arc> WordlessArcs(int32 state) const {
    return {arcs_.data() + states_[state].first_arc,
            states_[state].first_word_arc - states_[state].first_arc};
  }
  Span<const Arc> WordArcs(int32 state) const {
    return {arcs_.data() + states_[state].first_word_arc,
            states_[state + 1].first_arc - states_[state].first_word_arc};
  }

 private:
  struct State {
    uint32 first_arc;
    uint32 first_word_arc;
  };
  void SortTopologically(const RawLattice &raw);
  Span<const RawLattice::Arc> Leaving(int32 raw_state) const {
    return {by_source_.data() + first_leaving_[raw_state],
            first_leaving_[raw_state + 1] - first_leaving_[raw_state]};
  }

  std::vector<State> states_{State{}};
  std::vector<Arc> arcs_;
  // Working memory, by the states of the raw lattice.
  std::vector<RawLattice::Arc> by_source_;
  std::vector<uint32> first_leaving_;
  std::vector<int32> num_entering_, order_, new_state_;
  std::vector<double> behind_, backward_;
};

}  // namespace cortado
}  // namespace kaldi
