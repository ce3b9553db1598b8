#pragma once

#include "fstext/fst-edits.h"

namespace kaldi {
inline namespace cortado {

// Rounds costs to multiples of `delta`, and merges the states whose futures
// then have the same labels and costs on the same arcs. Nothing is pushed, so a
// stochastic transducer stays so, and `fst` need not be deterministic.
void MinimizeEncoded(FlatFst *fst, float delta = kCostDelta);

}  // namespace cortado
}  // namespace kaldi
