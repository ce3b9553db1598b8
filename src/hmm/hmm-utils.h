// What a transition model says about alignments and graphs.

#pragma once

#include <vector>

#include "hmm/transition-model.h"

namespace kaldi {
inline namespace cortado {

struct FlatFst;

struct PhoneSpan {
  int32 phone;
  int32 num_frames;
};

// Cuts an alignment at its phone boundaries, whether self-loops come before or
// after the forward transitions. False if some phone is incomplete; `phones`
// covers every frame even then.
bool SplitToPhones(const TransitionModel &model,
                   const std::vector<int32> &alignment,
                   std::vector<PhoneSpan> *phones);

// Throws if `graph` is empty, has a cycle of input epsilons, or shows that it
// was built for another model. The caller adds the names of the files.
void CheckGraphFitsModel(const FlatFst &graph, const TransitionModel &model);

}  // namespace cortado
}  // namespace kaldi
