#pragma once

#include "fstext/flat-fst.h"

namespace kaldi {
inline namespace cortado {

// Input labels of `right` that stand for every label without an arc of its own.
struct Fallbacks {
  int32 phi = -1;  // follows the arc and tries again there, also to end
  int32 rho = -1;  // takes the label, and passes it on if it is the output too
};

// `left` must have its arcs sorted by output and `right` by input. Each pair of
// states costs a search of the larger's arcs for each arc of the smaller, which
// suits a lexicon. Where both have epsilons, those of `left` go first. The
// result may have dead ends.
FlatFst Compose(const FlatFst &left, const FlatFst &right,
                const Fallbacks &fallbacks = {});

// Sorts, composes and connects.
FlatFst SortAndCompose(FlatFst left, FlatFst right);

}  // namespace cortado
}  // namespace kaldi
