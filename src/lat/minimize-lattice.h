#pragma once

#include "lat/flat-lattice.h"

namespace kaldi {
inline namespace cortado {

// Moves costs and transition ids towards the start, then merges states whose
// futures agree to within `delta`. Every path keeps its words, costs and
// alignment. `lattice` must be in topological order, without dead ends.
void MinimizeLattice(float delta, FlatLattice *lattice);

}  // namespace cortado
}  // namespace kaldi
