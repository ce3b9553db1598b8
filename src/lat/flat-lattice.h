// A word lattice in four arrays: the flat form of Kaldi's CompactLattice, and
// the type that the lattice algorithms work on.

#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "base/span.h"
#include "fstext/flat-fst.h"
#include "lat/raw-lattice.h"

namespace kaldi {
inline namespace cortado {

// A lattice with states has a start state.
struct FlatLattice {
  // Two costs and a range of `transition_ids`, one for each frame.
  struct Weight {
    float graph_cost = 0.0f;
    float acoustic_cost = 0.0f;
    uint32 first_id = 0;
    uint32 num_frames = 0;

    static Weight Impossible() { return {kInfiniteCost, kInfiniteCost}; }
    bool IsPossible() const { return graph_cost != kInfiniteCost; }
    double Cost() const { return double{graph_cost} + acoustic_cost; }
  };
  struct Arc {
    int32 word;
    int32 nextstate;
    Weight weight;
  };

  int32 start = kNoState;
  std::vector<Weight> finals;         // one per state
  std::vector<uint32> arc_starts{0};  // one per state, and the end
  std::vector<Arc> arcs;
  std::vector<int32> transition_ids;

  int32 NumStates() const { return static_cast<int32>(finals.size()); }
  bool Empty() const { return finals.empty(); }
  Span<const Arc> Arcs(int32 state) const {
    return {arcs.data() + arc_starts[state],
            arc_starts[state + 1] - arc_starts[state]};
  }
  Span<const int32> Alignment(const Weight &weight) const {
    return {transition_ids.data() + weight.first_id, weight.num_frames};
  }

  // To build one, add each state and then the arcs that leave it.
  int32 AddState(const Weight &final = Weight::Impossible()) {
    finals.push_back(final);
    arc_starts.push_back(arc_starts.back());
    return NumStates() - 1;
  }
  void AddArcToLastState(const Arc &arc) {
    arcs.push_back(arc);
    ++arc_starts.back();
  }
  // Stores a copy of `alignment`, which must not be part of this lattice.
  Weight MakeWeight(float graph_cost, float acoustic_cost,
                    Span<const int32> alignment);
  // Keeps the memory.
  void Clear();
};

// Reads either kind of lattice; writes a CompactLattice.
KALDI_DECLARE_OBJECT_FORMAT(FlatLattice);

// These keep every path. Compacting joins runs of arcs; expanding puts an arc's
// word and costs on its first frame.
FlatLattice ToFlatLattice(const RawLattice &raw);
RawLattice ToRawLattice(const FlatLattice &lattice);

}  // namespace cortado
}  // namespace kaldi
