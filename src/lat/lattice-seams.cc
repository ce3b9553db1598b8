#include "lat/lattice-seams.h"

#include <algorithm>
#include <tuple>

namespace kaldi {
inline namespace cortado {

namespace {

double CostOf(const RawLattice::Arc &arc) {
  return double{arc.graph_cost} + arc.acoustic_cost;
}

// The cost of the best way from each state to the end, and the arc that it
// starts with; null where it ends.
struct BestWaysOn {
  explicit BestWaysOn(const RawLattice &lattice)
      : costs(lattice.num_states, kInfiniteCost), arcs(lattice.num_states) {
    for (const RawLattice::Final &final : lattice.finals)
      costs[final.state] = double{final.graph_cost} + final.acoustic_cost;
    for (auto arc = lattice.arcs.rbegin(); arc != lattice.arcs.rend(); ++arc) {
      const double cost = CostOf(*arc) + costs[arc->to];
      if (!(cost < costs[arc->from])) continue;
      costs[arc->from] = cost;
      arcs[arc->from] = &*arc;
    }
  }

  std::vector<double> costs;
  std::vector<const RawLattice::Arc *> arcs;
};

// Seams that have a word label get 0, and the others their distance from one.
void MeasureFromWords(std::vector<Seam> *seams) {
  const auto spread = [](auto seam, auto end) {
    for (auto before = seam; seam != end; before = seam++)
      seam->frames_from_word =
          std::min(seam->frames_from_word, before->frames_from_word + 1);
  };
  spread(seams->begin(), seams->end());
  spread(seams->rbegin(), seams->rend());
}

}  // namespace

std::vector<Seam> FindSeams(const RawLattice &lattice,
                            Span<const uint32> graph_states) {
  std::vector<Seam> seams;
  if (lattice.num_states == 0) return seams;
  constexpr int32 kFar = 1 << 20;
  const BestWaysOn on(lattice);
  bool has_word = false;
  for (const RawLattice::Arc *arc = on.arcs[lattice.start]; arc;
       arc = on.arcs[arc->to]) {
    has_word |= arc->word != 0;
    if (arc->transition_id == 0) continue;
    seams.push_back({arc->to, graph_states[arc->to], arc->transition_id,
                     kInfiniteCost, std::exchange(has_word, false) ? 0 : kFar});
  }
  MeasureFromWords(&seams);

  std::vector<double> cost_to(lattice.num_states, kInfiniteCost);
  std::vector<int32> frames_to(lattice.num_states);
  cost_to[lattice.start] = 0;
  for (const RawLattice::Arc &arc : lattice.arcs) {
    const double cost = cost_to[arc.from] + CostOf(arc);
    cost_to[arc.to] = std::min(cost_to[arc.to], cost);
    frames_to[arc.to] = frames_to[arc.from] + (arc.transition_id != 0 ? 1 : 0);
    if (arc.transition_id == 0) continue;
    Seam &seam = seams.at(frames_to[arc.from]);
    if (arc.to != seam.state)
      seam.margin =
          std::min(seam.margin, static_cast<float>(cost + on.costs[arc.to] -
                                                   on.costs[lattice.start]));
  }
  return seams;
}

int32 ChooseSeam(Span<const Seam> earlier, Span<const Seam> later) {
  const auto shared = static_cast<int32>(std::min(earlier.size, later.size));
  KALDI_ASSERT(shared > 0);
  // The later piece lacks the past at first, and the earlier one the future at
  // last.
  const int32 first = shared / 4, last = shared - 1 - shared / 6;
  const auto merit = [&](int32 t) {
    const Seam &a = earlier[t], &b = later[t];
    const int32 next = std::min(t + 1, shared - 1);
    const bool same_state = a.graph_state == b.graph_state,
               same_sound =
                   a.transition_id == b.transition_id &&
                   earlier[next].transition_id == later[next].transition_id;
    return std::make_tuple(
        same_state, same_sound,
        same_state ? 0 : std::min(a.frames_from_word, b.frames_from_word),
        std::min(a.margin, b.margin), -std::abs(2 * t - first - last));
  };
  int32 best = first;
  for (int32 t = first + 1; t <= last; ++t)
    if (merit(t) > merit(best)) best = t;
  return best;
}

void CropLattice(int32 first, int32 last, RawLattice *lattice) {
  if (first != kNoState) lattice->start = first;
  if (last != kNoState) lattice->finals = {{last, 0}};
}

// A part's start state has no arc into it, so it is left out, and its arcs
// leave the final states of the part before.
FlatLattice ConcatenateLattices(const std::vector<FlatLattice> &parts) {
  FlatLattice whole;
  std::vector<int32> shifts = {0};  // from a part's states to the whole's
  for (const FlatLattice &part : parts) {
    if (part.Empty()) return whole;
    KALDI_ASSERT(part.start == 0);
    shifts.push_back(shifts.back() + part.NumStates() - 1);
  }
  whole.start = 0;
  FlatLattice::Weight owed;
  std::vector<int32> owed_ids;
  const auto after_owed = [&](const FlatLattice &part,
                              const FlatLattice::Weight &weight) {
    FlatLattice::Weight sum =
        whole.MakeWeight(owed.graph_cost + weight.graph_cost,
                         owed.acoustic_cost + weight.acoustic_cost, owed_ids);
    const Span<const int32> ids = part.Alignment(weight);
    whole.transition_ids.insert(whole.transition_ids.end(), ids.begin(),
                                ids.end());
    sum.num_frames += weight.num_frames;
    return sum;
  };
  for (size_t p = 0; p < parts.size(); ++p) {
    for (int32 s = p == 0 ? 0 : 1; s < parts[p].NumStates(); ++s) {
      whole.AddState();
      owed = {};
      owed_ids.clear();
      // A part may have a path with no arcs, and then the next one follows too.
      for (size_t q = p;; ++q) {
        const FlatLattice &part = parts[q];
        const int32 state = q == p ? s : 0;
        for (const FlatLattice::Arc &arc : part.Arcs(state))
          whole.AddArcToLastState({arc.word, shifts[q] + arc.nextstate,
                                   after_owed(part, arc.weight)});
        const FlatLattice::Weight &final = part.finals[state];
        if (!final.IsPossible()) break;
        if (q + 1 == parts.size()) {
          whole.finals.back() = after_owed(part, final);
          break;
        }
        owed.graph_cost += final.graph_cost;
        owed.acoustic_cost += final.acoustic_cost;
        owed_ids.insert(owed_ids.end(), part.Alignment(final).begin(),
                        part.Alignment(final).end());
      }
    }
  }
  return whole;
}

}  // namespace cortado
}  // namespace kaldi
