// Keeping each frame's acoustic cost on its own arc, for lattices that will be
// cut into chunks. The compact form has only a total for each word.

#pragma once

#include "lat/flat-lattice.h"

namespace kaldi {
inline namespace cortado {

// Has the same states and arcs, so ToRawLattice() gives `raw` back.
FlatLattice WithoutJoiningArcs(RawLattice raw);

// Gives each arc of `raw` the acoustic cost that its transition id has at its
// frame in `source`, of whose paths it has some. Changes nothing unless
// `source` has such costs.
void RestoreFrameCosts(FlatLattice source, RawLattice *raw);

}  // namespace cortado
}  // namespace kaldi
