#include "decoder/lazy-graph.h"

#include <algorithm>

#include "hmm/hmm-utils.h"

namespace kaldi {
inline namespace cortado {

LazyGraph::LazyGraph(std::unique_ptr<LookaheadFst::Expander> expander,
                     const TransitionModel &model)
    : model_(model),
      expander_(std::move(expander)),
      graph_(expander_->Start(), model) {
  workspace_.token_of_state.resize(graph_.NumStates());
}

LazyGraph::LazyGraph(std::unique_ptr<LookaheadFst::Expander> expander,
                     int32 largest_input, const FlatFst &some_loops,
                     const TransitionModel &model)
    : LazyGraph(std::move(expander), model) {
  if (largest_input > model.NumTransitionIds())
    KALDI_ERR << "The graph has input label " << largest_input
              << " but the model has only " << model.NumTransitionIds()
              << " transition ids; use the model and the disambig_tid.int "
                 "that the graph was built with.";
  CheckGraphFitsModel(some_loops, model);
}

size_t LazyGraph::Bytes() const {
  return graph_.Bytes() +
         graph_.NumStates() *
             (sizeof(int32) + LookaheadFst::Expander::kBytesPerState);
}

void LazyGraph::Expand(int32 state) {
  const float final_cost = expander_->Expand(state, &new_arcs_);
  int32 num_states = graph_.NumStates();
  for (const FlatArc &arc : new_arcs_)
    num_states = std::max(num_states, arc.nextstate + 1);
  graph_.Resize(num_states);
  workspace_.token_of_state.resize(num_states);
  CheckNoEpsilonCycle(state);
  graph_.LayOut(state, final_cost, {new_arcs_.data(), new_arcs_.size()},
                model_);
}

// The states laid out so far have no such cycle, so a new one passes `state`.
void LazyGraph::CheckNoEpsilonCycle(int32 state) {
  std::vector<int32> &found = after_epsilons_;
  found.clear();
  const auto visit = [&](int32 next) {
    if (next == state)
      KALDI_ERR << "The grammar has a cycle of words or epsilons that consume "
                   "no frame; remove it.";
    if (graph_.HasEpsilons(next) &&
        std::find(found.begin(), found.end(), next) == found.end())
      found.push_back(next);
  };
  for (const FlatArc &arc : new_arcs_)
    if (arc.ilabel == 0) visit(arc.nextstate);
  for (size_t i = 0; i < found.size();) {
    const int32 from = found[i++];
    for (uint32 a = graph_.FirstArc(from); a < graph_.FirstEmittingArc(from);
         ++a)
      visit(graph_.GetArc(a).nextstate);
  }
}

LookaheadFst ReadLookaheadFor(const TransitionModel &model,
                              const std::string &hcl_file,
                              const std::string &grammar_file,
                              const std::string &disambig_file) {
  LookaheadFst fst(hcl_file, grammar_file, disambig_file);
  try {
    const LazyGraph checked(fst, model);
  } catch (const KaldiFatalError &) {
    RethrowWithContext("Cannot decode with " + hcl_file);
  }
  return fst;
}

}  // namespace cortado
}  // namespace kaldi
