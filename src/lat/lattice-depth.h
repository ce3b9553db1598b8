// The depth of a lattice at a frame is the number of arcs that cross it.
// Lattices passed in need their states in topological order.

#pragma once

#include <vector>

#include "lat/flat-lattice.h"

namespace kaldi {
inline namespace cortado {

// Final weights count as arcs.
std::vector<int32> FrameDepths(const FlatLattice &lattice);

struct DepthTotals {
  double crossings = 0;
  int64 num_frames = 0;

  // Returns this lattice's mean.
  float Add(const FlatLattice &lattice);
  // It is 1 without frames.
  double Mean() const {
    return num_frames > 0 ? crossings / static_cast<double>(num_frames) : 1.0;
  }
};

// Removes each arc that at some frame is not among the `max_depth` with the
// best paths.
void LimitDepth(int32 max_depth, FlatLattice *lattice);

}  // namespace cortado
}  // namespace kaldi
