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
  FlatLattice result;
  result.start = 0;
  result.transition_ids = lattice.transition_ids;
  using Pair = std::pair<int32, int32>;  // states of the lattice and the model
  std::vector<Pair> pairs{{lattice.start, model->Start()}};
  std::map<Pair, int32> states{{pairs[0], 0}};
  const auto plus = [scale](FlatLattice::Weight weight, float cost) {
    weight.graph_cost += scale * cost;
    return cost == kInfiniteCost ? FlatLattice::Weight::Impossible() : weight;
  };
  while (static_cast<size_t>(result.NumStates()) < pairs.size()) {
    const auto [state, history] = pairs[result.NumStates()];
    const FlatLattice::Weight &final = lattice.finals[state];
    result.AddState(final.IsPossible() ? plus(final, model->Final(history))
                                       : final);
    for (const FlatLattice::Arc &arc : lattice.Arcs(state)) {
      const std::optional<LanguageModel::Step> step =
          model->Next(history, arc.word);
      if (!step) continue;
      const auto [entry, is_new] =
          states.emplace(Pair(arc.nextstate, step->nextstate), pairs.size());
      if (is_new) pairs.push_back(entry->first);
      result.AddArcToLastState(
          {arc.word, entry->second, plus(arc.weight, step->cost)});
    }
  }
  TopSortAndTrim(&result);
  return result;
}

}  // namespace cortado
}  // namespace kaldi
