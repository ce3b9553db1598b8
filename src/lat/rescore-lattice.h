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

}  // namespace cortado
}  // namespace kaldi
