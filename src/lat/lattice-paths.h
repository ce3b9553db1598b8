// Single paths of lattices. A linear lattice has one path, through its states
// in order. Lattices passed in need their states in topological order.

#pragma once

#include <vector>

#include "base/random.h"
#include "lat/flat-lattice.h"

namespace kaldi {
inline namespace cortado {

// A linear lattice; empty if there is no complete path.
FlatLattice BestPath(const FlatLattice &lattice);
// Up to `n` linear lattices, best first.
std::vector<FlatLattice> BestPaths(const FlatLattice &lattice, int32 n);
// Chooses evenly among the ways on from each state. The costs are zero.
FlatLattice RandomPath(const FlatLattice &lattice, Rng *rng);

struct PathSummary {
  std::vector<int32> words;  // without epsilons
  std::vector<int32> alignment;
  double graph_cost = 0.0;
  double acoustic_cost = 0.0;
};
// Throws unless `path` is linear and not empty.
PathSummary SummarizePath(const FlatLattice &path);

struct TimedWord {
  int32 word;  // 0 for silence
  int32 first_frame;
  int32 num_frames;
};
// One entry for each arc of a word-aligned linear lattice.
std::vector<TimedWord> WordTimes(const FlatLattice &path);

}  // namespace cortado
}  // namespace kaldi
