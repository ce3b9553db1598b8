// What a transition model says about graphs.

#pragma once

#include "hmm/transition-model.h"

namespace kaldi {
inline namespace cortado {

struct FlatFst;

// Throws if `graph` is empty, has a cycle of input epsilons, or shows that it
// was built for another model. The caller adds the names of the files.
void CheckGraphFitsModel(const FlatFst &graph, const TransitionModel &model);

}  // namespace cortado
}  // namespace kaldi
