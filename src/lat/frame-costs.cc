#include "lat/frame-costs.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "lat/lattice-algorithms.h"

namespace kaldi {
inline namespace cortado {

namespace {

using FrameCosts = std::map<std::pair<int32, int32>, float>;  // by frame and id

// Empty if some acoustic cost does not belong to one frame and id alone.
FrameCosts CostsOfFrames(const FlatLattice &lattice) {
  constexpr float kTolerance = 1e-3f;
  for (const FlatLattice::Weight &final : lattice.finals)
    if (final.IsPossible() && final.acoustic_cost != 0) return {};
  FrameCosts costs;
  std::vector<int32> times(lattice.NumStates());
  for (int32 s = 0; s < lattice.NumStates(); ++s) {
    for (const auto &[word, next, weight] : lattice.Arcs(s)) {
      const int32 time = times[s] + static_cast<int32>(weight.num_frames);
      if (weight.num_frames > 1 || (times[next] != 0 && times[next] != time))
        return {};
      times[next] = time;
      const float known =
          weight.num_frames == 0
              ? 0.0f
              : costs
                    .emplace(std::pair(times[s], lattice.Alignment(weight)[0]),
                             weight.acoustic_cost)
                    .first->second;
      if (std::abs(known - weight.acoustic_cost) > kTolerance) return {};
    }
  }
  return costs;
}

}  // namespace

FlatLattice WithoutJoiningArcs(RawLattice raw) {
  std::stable_sort(raw.arcs.begin(), raw.arcs.end(),
                   [](const RawLattice::Arc &a, const RawLattice::Arc &b) {
                     return a.from < b.from;
                   });
  FlatLattice lattice;
  if (raw.num_states > 0) lattice.start = raw.start;
  for (const RawLattice::Arc &arc : raw.arcs) {
    while (lattice.NumStates() <= arc.from) lattice.AddState();
    lattice.AddArcToLastState(
        {arc.word, arc.to,
         lattice.MakeWeight(
             arc.graph_cost, arc.acoustic_cost,
             {&arc.transition_id, arc.transition_id != 0 ? 1U : 0U})});
  }
  while (lattice.NumStates() < raw.num_states) lattice.AddState();
  for (const RawLattice::Final &final : raw.finals)
    lattice.finals[final.state] = {final.graph_cost, final.acoustic_cost};
  return lattice;
}

void RestoreFrameCosts(FlatLattice source, RawLattice *raw) {
  TopSortAndTrim(&source);
  const FrameCosts costs = CostsOfFrames(source);
  if (costs.empty()) return;
  FlatLattice sorted = WithoutJoiningArcs(std::move(*raw));
  TopSortAndTrim(&sorted);
  const std::vector<int32> times = StateTimes(sorted);
  *raw = ToRawLattice(sorted);
  for (RawLattice::Arc &arc : raw->arcs)
    arc.acoustic_cost = arc.transition_id == 0
                            ? 0.0f
                            : costs.at({times[arc.from], arc.transition_id});
  for (RawLattice::Final &final : raw->finals) final.acoustic_cost = 0.0f;
}

}  // namespace cortado
}  // namespace kaldi
