#include "fstext/epsilon-levels.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

std::vector<int32> EpsilonLevels(const FlatFst &fst) {
  std::vector<int32> unvisited_arcs_in(fst.NumStates()), ready;
  for (const FlatArc &arc : fst.arcs)
    if (arc.ilabel == 0) ++unvisited_arcs_in[arc.nextstate];
  for (int32 state = 0; state < fst.NumStates(); ++state)
    if (unvisited_arcs_in[state] == 0) ready.push_back(state);

  std::vector<int32> levels(fst.NumStates());
  for (size_t i = 0; i < ready.size(); ++i) {
    const int32 state = ready[i];
    bool has_epsilons = false;
    for (const FlatArc &arc : fst.Arcs(state)) {
      if (arc.ilabel != 0) continue;
      has_epsilons = true;
      levels[arc.nextstate] =
          std::max(levels[arc.nextstate], levels[state] + 1);
      if (--unvisited_arcs_in[arc.nextstate] == 0)
        ready.push_back(arc.nextstate);
    }
    if (!has_epsilons) levels[state] = -1;
  }
  if (ready.size() != levels.size())
    KALDI_ERR << "The graph has a cycle of arcs that consume no frame; remove "
                 "the epsilon cycles from its grammar and rebuild it.";
  return levels;
}

}  // namespace cortado
}  // namespace kaldi
