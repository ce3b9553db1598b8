// What a transition model says about graphs.

#pragma once

#include "hmm/transition-model.h"

namespace kaldi {
inline namespace cortado {

struct FlatFst;

// Throws if `graph` is empty, has a cycle of input epsilons, or shows that it
// was built for another model. The caller adds the names of the files.
void CheckGraphFitsModel(const FlatFst &graph, const TransitionModel &model);
// The same, with errors that name the file that the graph is from.
void CheckGraphFor(const TransitionModel &model, const FlatFst &graph,
                   const std::string &rxfilename);
// Reads a graph and checks it so. Errors name the file.
FlatFst ReadGraphFor(const TransitionModel &model,
                     const std::string &rxfilename);

// Whether each transition id belongs to one of `phones`.
std::vector<bool> TransitionsOfPhones(const TransitionModel &model,
                                      const std::vector<int32> &phones);

}  // namespace cortado
}  // namespace kaldi
