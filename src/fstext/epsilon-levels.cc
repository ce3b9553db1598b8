#include "fstext/epsilon-levels.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

std::vector<int32> EpsilonLevels(const FlatFst &fst) {
  // Only states with epsilon arcs are visited, which most lack.
  std::vector<int32> levels(fst.NumStates(), -1),
      unvisited_arcs_in(fst.NumStates()), ready;
  size_t num_with_epsilons = 0;
  for (int32 state = 0; state < fst.NumStates(); ++state) {
    for (const FlatArc &arc : fst.Arcs(state)) {
      if (arc.ilabel != 0) continue;
      ++unvisited_arcs_in[arc.nextstate];
      levels[state] = 0;
    }
    num_with_epsilons += levels[state] + 1;
  }
  ready.reserve(num_with_epsilons);
  for (int32 state = 0; state < fst.NumStates(); ++state)
    if (levels[state] == 0 && unvisited_arcs_in[state] == 0)
      ready.push_back(state);

  for (size_t i = 0; i < ready.size(); ++i) {
    const int32 state = ready[i];
    for (const FlatArc &arc : fst.Arcs(state)) {
      if (arc.ilabel != 0 || levels[arc.nextstate] < 0) continue;
      levels[arc.nextstate] =
          std::max(levels[arc.nextstate], levels[state] + 1);
      if (--unvisited_arcs_in[arc.nextstate] == 0)
        ready.push_back(arc.nextstate);
    }
  }
  if (ready.size() != num_with_epsilons)
    KALDI_ERR << "The graph has a cycle of arcs that consume no frame; remove "
                 "the epsilon cycles from its grammar and rebuild it.";
  return levels;
}

}  // namespace cortado
}  // namespace kaldi
