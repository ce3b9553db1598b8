#pragma once

#include <vector>

#include "fstext/flat-fst.h"

namespace kaldi {
inline namespace cortado {

// For each state, the length of the longest path of input epsilons into it, or
// -1 if no such arc leaves it. Throws if they form a cycle.
std::vector<int32> EpsilonLevels(const FlatFst &fst);

}  // namespace cortado
}  // namespace kaldi
