#include "hmm/hmm-utils.h"

#include "fstext/flat-fst.h"

namespace kaldi {
inline namespace cortado {

namespace {

// A self-loop at the end of a run of one transition state can only have
// followed its forward transition, and one at the start must precede it.
bool SelfLoopsComeAfter(const TransitionModel &model,
                        const std::vector<int32> &alignment) {
  for (size_t i = 1; i < alignment.size(); ++i) {
    if (model.TransitionIdToTransitionState(alignment[i - 1]) ==
        model.TransitionIdToTransitionState(alignment[i]))
      continue;
    if (model.IsSelfLoop(alignment[i - 1])) return true;
    if (model.IsSelfLoop(alignment[i])) return false;
  }
  return !alignment.empty() && !model.IsSelfLoop(alignment.front());
}

bool HasEpsilonCycle(const FlatFst &graph) {
  std::vector<int32> entering(graph.NumStates());
  for (const FlatArc &arc : graph.arcs)
    entering[arc.nextstate] += arc.ilabel == 0;
  std::vector<int32> sorted;
  for (int32 state = 0; state < graph.NumStates(); ++state) {
    if (entering[state] == 0) sorted.push_back(state);
  }
  for (size_t i = 0; i < sorted.size(); ++i) {
    for (const FlatArc &arc : graph.Arcs(sorted[i])) {
      if (arc.ilabel == 0 && --entering[arc.nextstate] == 0)
        sorted.push_back(arc.nextstate);
    }
  }
  return sorted.size() < entering.size();
}

// A forward transition can return to its own state, as when a one-state phone
// repeats, but that state then also has the HMM's self-loop. Under another
// model's numbering, about half of the loops are forward transitions.
void CheckLoops(const FlatFst &graph, const TransitionModel &model) {
  int64 num_looping = 0;
  int64 num_wrong = 0;
  for (int32 state = 0; state < graph.NumStates(); ++state) {
    bool loops = false;
    bool has_self_loop = false;
    for (const FlatArc &arc : graph.Arcs(state)) {
      if (arc.ilabel == 0 || arc.nextstate != state) continue;
      loops = true;
      has_self_loop = has_self_loop || model.IsSelfLoop(arc.ilabel);
    }
    num_looping += loops;
    num_wrong += loops && !has_self_loop;
  }
  constexpr int64 kFewestConclusive = 10;
  if (num_wrong >= kFewestConclusive && num_wrong * 10 > num_looping)
    KALDI_ERR << num_wrong << " of the graph's " << num_looping
              << " loops are not self-loops of the model; rebuild the graph "
                 "with this model.";
}

}  // namespace

bool SplitToPhones(const TransitionModel &model,
                   const std::vector<int32> &alignment,
                   std::vector<PhoneSpan> *phones) {
  const bool loops_come_after = SelfLoopsComeAfter(model, alignment);
  phones->clear();
  bool complete = true;
  for (size_t end = 0; end < alignment.size();) {
    const size_t begin = end;
    const int32 phone = model.TransitionIdToPhone(alignment[begin]);
    const auto phone_goes_on = [&] {
      return end < alignment.size() &&
             model.TransitionIdToPhone(alignment[end]) == phone;
    };
    bool ended = false;
    while (!ended && phone_goes_on()) ended = model.IsFinal(alignment[end++]);
    while (loops_come_after && phone_goes_on() &&
           model.IsSelfLoop(alignment[end]))
      ++end;
    const bool starts_silently =
        model.GetTopo().TopologyForPhone(phone)[0].forward_pdf_class == kNoPdf;
    complete = complete && ended &&
               (starts_silently ||
                model.TransitionIdToHmmState(alignment[begin]) == 0);
    phones->push_back({phone, static_cast<int32>(end - begin)});
  }
  return complete;
}

void CheckGraphFitsModel(const FlatFst &graph, const TransitionModel &model) {
  if (graph.start == kNoState) KALDI_ERR << "The graph is empty; rebuild it.";
  for (const FlatArc &arc : graph.arcs) {
    if (arc.ilabel > model.NumTransitionIds())
      KALDI_ERR << "The graph has transition id " << arc.ilabel
                << " but the model has only " << model.NumTransitionIds()
                << "; rebuild the graph with this model.";
  }
  CheckLoops(graph, model);
  if (HasEpsilonCycle(graph))
    KALDI_ERR << "The graph has a cycle of arcs that consume no frame; remove "
                 "the epsilon cycles from its grammar and rebuild it.";
}

}  // namespace cortado
}  // namespace kaldi
