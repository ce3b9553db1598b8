// From phones in context to transition ids: the "H" of HCLG.

#pragma once

#include <vector>

#include "fstext/compose-context.h"
#include "hmm/transition-model.h"
#include "tree/context-dep.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

// Reads transition ids, without self-loops, and writes context labels. The
// probabilities are those given that the state is left. Disambiguation symbols
// get new inputs above the transition ids, which go to `disambiguation_ids`.
FlatFst MakeHTransducer(const ContextLabels &labels,
                        const ContextDependency &tree,
                        const TransitionModel &model, float transition_scale,
                        std::vector<int32> *disambiguation_ids);

// Composes H and C with a transducer that reads phones. H's disambiguation
// symbols stay, and go to `disambiguation_ids`.
FlatFst ExpandPhones(const FlatFst &phones,
                     const IntegerSet &disambiguation_phones,
                     const ContextDependency &tree,
                     const TransitionModel &model, float transition_scale,
                     std::vector<int32> *disambiguation_ids);

// Adds each HMM state's self-loop and the cost of not taking it: with `reorder`
// after the transition that leaves the state, else before.
void AddSelfLoops(const TransitionModel &model,
                  const IntegerSet &disambiguation_ids, float self_loop_scale,
                  bool reorder, FlatFst *fst);

struct TransitionScales {
  float transition = 1;  // for the choice among the ways out of a state
  float self_loop = 1;   // for staying or leaving

  void Register(OptionsItf *options);
  float CostOf(const TransitionModel &model, int32 transition_id) const;
};

// For a graph that has its self-loops but was built with scales of zero.
void AddTransitionCosts(const TransitionModel &model,
                        const TransitionScales &scales, FlatFst *fst);

}  // namespace cortado
}  // namespace kaldi
