// Random graphs and scores for tests of the search.

#pragma once

#include <tuple>
#include <vector>

#include "base/random.h"
#include "fstext/flat-fst.h"
#include "lat/raw-lattice.h"
#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

constexpr int32 kNumSamplePdfs = 20;

// Transition id i has pdf i - 1.
std::vector<int32> PdfsOfTransitions();
// Multiples of 1/64, whose sums are exact: results must then match to the bit,
// ties included.
float RandomCost(int32 low, int32 high, Rng *rng);
// Each arc's word is its own. Epsilon arcs lead to later states.
FlatFst RandomGraph(int32 num_states, Rng *rng);
Matrix<float> RandomScores(int32 num_frames, Rng *rng);
// Costs that round, so that no two paths tie.
Matrix<float> UntiedScores(int32 num_frames, Rng *rng);

// For comparing lattices, the numbers of their states included.
using ArcListing = std::vector<std::tuple<int32, int32, int32, float, float>>;
ArcListing Listing(const RawLattice &lattice);

}  // namespace cortado
}  // namespace kaldi
