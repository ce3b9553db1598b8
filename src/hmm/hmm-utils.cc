#include "hmm/hmm-utils.h"

#include <algorithm>

#include "fstext/epsilon-levels.h"

namespace kaldi {
inline namespace cortado {

namespace {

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

void CheckGraphFitsModel(const FlatFst &graph, const TransitionModel &model) {
  if (graph.start == kNoState) KALDI_ERR << "The graph is empty; rebuild it.";
  for (const FlatArc &arc : graph.arcs) {
    if (arc.ilabel > model.NumTransitionIds())
      KALDI_ERR << "The graph has transition id " << arc.ilabel
                << " but the model has only " << model.NumTransitionIds()
                << "; rebuild the graph with this model.";
  }
  CheckLoops(graph, model);
  EpsilonLevels(graph);  // throws on a cycle
}

void CheckGraphFor(const TransitionModel &model, const FlatFst &graph,
                   const std::string &rxfilename) {
  try {
    CheckGraphFitsModel(graph, model);
  } catch (const KaldiFatalError &) {
    RethrowWithContext("Cannot decode with " + rxfilename);
  }
}

FlatFst ReadGraphFor(const TransitionModel &model,
                     const std::string &rxfilename) {
  FlatFst graph = ReadFlatFst(rxfilename);
  CheckGraphFor(model, graph, rxfilename);
  return graph;
}

std::vector<bool> TransitionsOfPhones(const TransitionModel &model,
                                      const std::vector<int32> &phones) {
  std::vector<bool> members(model.NumTransitionIds() + 1);
  for (int32 id = 1; id <= model.NumTransitionIds(); ++id)
    members[id] = std::find(phones.begin(), phones.end(),
                            model.TransitionIdToPhone(id)) != phones.end();
  return members;
}

}  // namespace cortado
}  // namespace kaldi
