#include "lat/sorted-lattice.h"

#include <algorithm>
#include <numeric>

#include "fstext/flat-fst.h"

namespace kaldi {
inline namespace cortado {

// Adds the end state, as number raw.num_states.
void SortedLattice::SortTopologically(const RawLattice &raw) {
  const int32 end = raw.num_states;
  first_leaving_.assign(end + 3, 0);
  bool is_sorted = true;
  for (const RawLattice::Arc &arc : raw.arcs) {
    ++first_leaving_[arc.from + 2];
    is_sorted &= arc.from < arc.to;
  }
  for (const RawLattice::Final &final : raw.finals)
    ++first_leaving_[final.state + 2];
  for (size_t s = 1; s < first_leaving_.size(); ++s)
    first_leaving_[s] += first_leaving_[s - 1];
  by_source_.resize(first_leaving_.back());
  for (const RawLattice::Arc &arc : raw.arcs)
    by_source_[first_leaving_[arc.from + 1]++] = arc;
  for (const RawLattice::Final &final : raw.finals)
    by_source_[first_leaving_[final.state + 1]++] = {
        final.state, end, 0, kEnd, final.graph_cost, final.acoustic_cost};

  if (is_sorted) {  // as the batched search's are
    order_.resize(end + 1);
    return std::iota(order_.begin(), order_.end(), 0);
  }
  num_entering_.assign(end + 1, 0);
  for (const RawLattice::Arc &arc : raw.arcs) ++num_entering_[arc.to];
  order_.clear();
  for (int32 s = 0; s < end; ++s) {
    if (num_entering_[s] == 0) order_.push_back(s);
  }
  for (size_t i = 0; i < order_.size(); ++i) {
    for (const RawLattice::Arc &arc : Leaving(order_[i])) {
      if (--num_entering_[arc.to] == 0) order_.push_back(arc.to);
    }
  }
  if (order_.size() != static_cast<size_t>(end))
    KALDI_ERR << "The lattice has a cycle; a lattice must be acyclic.";
  order_.push_back(end);
}

void SortedLattice::Assign(const RawLattice &raw, float beam) {
  states_.assign(1, {});
  arcs_.clear();
  if (raw.num_states == 0) return;
  SortTopologically(raw);

  const auto cost_through = [this](const RawLattice::Arc &arc) {
    return double{arc.graph_cost} + arc.acoustic_cost + backward_[arc.to];
  };
  backward_.assign(order_.size(), kInfiniteCost);
  backward_.back() = 0.0;
  for (auto s = order_.rbegin(); s != order_.rend(); ++s) {
    for (const RawLattice::Arc &arc : Leaving(*s))
      backward_[*s] = std::min(backward_[*s], cost_through(arc));
  }
  if (backward_[raw.start] == kInfiniteCost) return;

  // Detours are exactly zero along the best path, so no rounding can cut it.
  const double limit = std::min(beam, std::numeric_limits<float>::max());
  behind_.assign(order_.size(), kInfiniteCost);
  behind_[raw.start] = 0.0;
  new_state_.resize(order_.size());
  states_.clear();
  const auto add_arcs = [&](int32 from, bool with_words) {
    for (const RawLattice::Arc &arc : Leaving(from)) {
      const double detour = cost_through(arc) - backward_[from];
      if ((arc.word != 0) != with_words || behind_[from] + detour > limit)
        continue;
      behind_[arc.to] = std::min(behind_[arc.to], behind_[from] + detour);
      arcs_.push_back({arc.to, arc.transition_id, arc.word, arc.graph_cost,
                       arc.acoustic_cost, static_cast<float>(detour)});
    }
  };
  for (const int32 s : order_) {
    if (behind_[s] > limit) continue;
    new_state_[s] = static_cast<int32>(states_.size());
    const auto first_arc = static_cast<uint32>(arcs_.size());
    add_arcs(s, false);
    states_.push_back({first_arc, static_cast<uint32>(arcs_.size())});
    add_arcs(s, true);
  }
  states_.push_back({static_cast<uint32>(arcs_.size()), 0});
  for (Arc &arc : arcs_) arc.to = new_state_[arc.to];
}

}  // namespace cortado
}  // namespace kaldi
