#pragma once

#include <vector>

#include "lat/flat-lattice.h"

namespace kaldi {
inline namespace cortado {

// The paths of all `parts`, each entered by an epsilon from a new start state.
FlatLattice LatticeUnion(const std::vector<FlatLattice> &parts);

// Changes the final graph costs so that the probabilities of all paths add up
// to `total`.
void NormalizeLattice(double total, FlatLattice *lattice);

}  // namespace cortado
}  // namespace kaldi
