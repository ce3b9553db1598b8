// Removing the arcs whose labels are both epsilon.

#pragma once

#include "fstext/flat-fst.h"

namespace kaldi {
inline namespace cortado {

// Removes all of them. Of several ways through epsilons, the best is kept.
// Throws if they form a cycle of negative cost.
void RemoveEpsilons(FlatFst *fst);

// Joins two arcs in a row wherever their labels fit on one, and the state
// between has only one way in or only one way out. The transducer never grows,
// and a stochastic one stays so.
void RemoveEpsilonsLocally(FlatFst *fst);

}  // namespace cortado
}  // namespace kaldi
