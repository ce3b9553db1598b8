#include "lat/rescore-lattice.h"

#include <algorithm>
#include <map>

#include "lat/determinize-lattice.h"
#include "lat/lattice-algorithms.h"

namespace kaldi {
inline namespace cortado {

namespace {

bool IsDeterministic(const FlatLattice &lattice) {
  std::vector<int32> words;
  for (int32 s = 0; s < lattice.NumStates(); ++s) {
    words.assign(1, 0);
    for (const FlatLattice::Arc &arc : lattice.Arcs(s))
      words.push_back(arc.word);
    std::sort(words.begin(), words.end());
    if (std::adjacent_find(words.begin(), words.end()) != words.end())
      return false;
  }
  return true;
}

}  // namespace

FlatLattice RescoreLattice(FlatLattice lattice, float scale,
                           LanguageModel *model) {
  TopSortAndTrim(&lattice);
  if (lattice.Empty() || scale == 0.0f) return lattice;
  if (!IsDeterministic(lattice)) {
    DeterminizeLatticeOptions unlimited;
    unlimited.max_mem = 0;
    LatticeDeterminizer(unlimited).Determinize(ToRawLattice(lattice),
                                               kInfiniteCost, &lattice);
  }
  return ComposeWithModel(std::move(lattice), scale, kInfiniteCost, model);
}

FlatLattice ComposeWithModel(FlatLattice lattice, float scale, float beam,
                             LanguageModel *model) {
  TopSortAndTrim(&lattice);
  if (lattice.Empty()) return lattice;
  const auto plus = [scale](FlatLattice::Weight weight, float cost) {
    weight.graph_cost += scale * cost;
    return cost == kInfiniteCost ? FlatLattice::Weight::Impossible() : weight;
  };
  // A state of the lattice with one of the model. Until the end, the result's
  // arcs lead to these.
  struct Pair {
    double cost;  // of the best way here
    int32 becomes = kNoState;
  };
  std::vector<Pair> pairs{{0.0}};
  std::vector<std::map<int32, int32>> pairs_by_history(lattice.NumStates());
  pairs_by_history[0][model->Start()] = 0;
  FlatLattice result;
  result.start = 0;
  result.transition_ids = lattice.transition_ids;
  for (int32 state = 0; state < lattice.NumStates(); ++state) {
    const std::map<int32, int32> histories = std::move(pairs_by_history[state]);
    double best = kInfiniteCost;
    for (const auto &[history, pair] : histories)
      best = std::min(best, pairs[pair].cost);
    for (const auto &[history, pair] : histories) {
      pairs[pair].becomes = result.AddState();
      const double cost = pairs[pair].cost;
      if (cost > best + beam) continue;
      if (lattice.finals[state].IsPossible())
        result.finals.back() =
            plus(lattice.finals[state], model->Final(history));
      for (const FlatLattice::Arc &arc : lattice.Arcs(state)) {
        const std::optional<LanguageModel::Step> step =
            arc.word != 0 ? model->Next(history, arc.word)
                          : LanguageModel::Step{history, 0.0f};
        if (!step) continue;
        const auto [entry, is_new] = pairs_by_history[arc.nextstate].emplace(
            step->nextstate, pairs.size());
        if (is_new) pairs.push_back({kInfiniteCost});
        const FlatLattice::Weight weight = plus(arc.weight, step->cost);
        double &next_cost = pairs[entry->second].cost;
        next_cost = std::min(next_cost, cost + weight.Cost());
        result.AddArcToLastState({arc.word, entry->second, weight});
      }
    }
  }
  for (FlatLattice::Arc &arc : result.arcs)
    arc.nextstate = pairs[arc.nextstate].becomes;
  TopSortAndTrim(&result);
  return result;
}

}  // namespace cortado
}  // namespace kaldi
