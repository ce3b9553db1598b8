#pragma once

#include "fstext/fst-edits.h"

namespace kaldi {
inline namespace cortado {

// Moves costs along paths until the probabilities that leave each state have
// the same sum, to within `delta` in the log. Unlike pushing towards a sum of
// one, this always converges. Each path keeps its cost.
void PushSpecial(FlatFst *fst, float delta = kCostDelta);

}  // namespace cortado
}  // namespace kaldi
