#pragma once

#include "lat/flat-lattice.h"
#include "lm/language-model.h"

namespace kaldi {
inline namespace cortado {

// Adds `scale` times the model's cost to the graph cost of every path, and
// drops paths that the model forbids. The result is in topological order and
// has each word sequence once.
FlatLattice RescoreLattice(FlatLattice lattice, float scale,
                           LanguageModel *model);

// The same without determinizing. A state is split by the model's histories,
// and those that reach it more than `beam` behind the best go no further.
FlatLattice ComposeWithModel(FlatLattice lattice, float scale, float beam,
                             LanguageModel *model);

}  // namespace cortado
}  // namespace kaldi
