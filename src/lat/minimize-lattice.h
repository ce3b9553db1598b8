#pragma once

#include "lat/flat-lattice.h"

namespace kaldi {
inline namespace cortado {

struct PushOptions {
  bool costs = true;
  bool transition_ids = true;
};

// Moves costs and transition ids as far towards the start as they can go. Every
// path keeps its words, costs and alignment. `lattice` must be in topological
// order, without dead ends.
void PushLattice(const PushOptions &options, FlatLattice *lattice);

// Pushes both, then merges states whose futures agree to within `delta`.
void MinimizeLattice(float delta, FlatLattice *lattice);

}  // namespace cortado
}  // namespace kaldi
