// Small lattices and models, and all of a lattice's paths.

#pragma once

#include <map>
#include <vector>

#include "base/random.h"
#include "hmm/transition-model.h"
#include "lat/lattice-paths.h"

namespace kaldi {
inline namespace cortado {

// A few frames of a few states, numbered at random, with arcs within frames
// and dead ends. Words are 1 to 3.
RawLattice RandomRawLattice(Rng *rng);

inline double CostOf(const PathSummary &path) {
  return path.graph_cost + path.acoustic_cost;
}

// By enumeration, best first.
std::vector<PathSummary> AllPaths(const FlatLattice &lattice);
std::map<std::vector<int32>, PathSummary> BestPathOfEachSentence(
    const FlatLattice &lattice);

// Chain topology without context. Phone p is entered by transition id 2p, with
// pdf 2p - 2, and repeats by id 2p - 1, with pdf 2p - 1.
TransitionModel ChainTransitionModel(int32 num_phones);

}  // namespace cortado
}  // namespace kaldi
