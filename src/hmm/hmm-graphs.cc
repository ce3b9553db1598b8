#include "hmm/hmm-graphs.h"

#include <cmath>
#include <map>

#include "fstext/compose.h"
#include "fstext/fst-builder.h"
#include "hmm/phone-segments.h"
#include "util/numbering.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kHub = 0;  // the state of H between phones

// Adds the states of a phone's HMM, and returns the arcs that enter it.
// `states` has the phone and then each HMM state's transition state, or 0.
std::vector<FlatArc> AddHmm(const std::vector<int32> &states,
                            const TransitionModel &model, float scale,
                            FstBuilder *h) {
  const HmmTopology::TopologyEntry &hmm =
      model.GetTopo().TopologyForPhone(states[0]);
  std::vector<int32> places(hmm.size(), kNoState);
  places.back() = kHub;
  for (size_t i = 0; i < hmm.size(); ++i)
    for (const auto &transition : hmm[i].transitions)
      if (transition.first != static_cast<int32>(i) &&
          places[transition.first] == kNoState)
        places[transition.first] = h->AddState();

  std::vector<FlatArc> entries;
  for (size_t i = 0; i + 1 < hmm.size(); ++i) {
    for (size_t index = 0; index < hmm[i].transitions.size(); ++index) {
      const auto [next, probability] = hmm[i].transitions[index];
      if (next == static_cast<int32>(i)) continue;
      const int32 id = states[i + 1] == 0
                           ? 0
                           : model.PairToTransitionId(
                                 states[i + 1], static_cast<int32>(index));
      const float cost = id == 0 ? -scale * std::log(probability)
                                 : TransitionScales{scale, 0}.CostOf(model, id);
      const FlatArc arc{id, 0, cost, places[next]};
      if (i == 0) entries.push_back(arc);
      if (places[i] != kNoState) h->AddArc(places[i], arc);
    }
  }
  return entries;
}

// The transition state whose self-loop belongs with an arc; 0 for none.
int32 LoopingStateOf(const FlatArc &arc, const TransitionModel &model,
                     const IntegerSet &disambiguation_ids) {
  if (arc.ilabel == 0 || disambiguation_ids.Has(arc.ilabel)) return 0;
  const int32 state = model.TransitionIdToTransitionState(arc.ilabel);
  return model.SelfLoopOf(state) == 0 ? 0 : state;
}

}  // namespace

FlatFst MakeHTransducer(const ContextLabels &labels,
                        const ContextDependency &tree,
                        const TransitionModel &model, float transition_scale,
                        std::vector<int32> *disambiguation_ids) {
  FstBuilder h;
  h.AddState(0.0f);
  disambiguation_ids->clear();
  std::unordered_map<std::vector<int32>, std::vector<FlatArc>, IntegersHash>
      entries_of_hmm;
  std::vector<int32> states;
  for (int32 label = 1; label < static_cast<int32>(labels.meanings.size());
       ++label) {
    if (labels.IsDisambiguation(label)) {
      disambiguation_ids->push_back(
          model.NumTransitionIds() + 1 +
          static_cast<int32>(disambiguation_ids->size()));
      h.AddArc(kHub, {disambiguation_ids->back(), label, 0.0f, kHub});
      continue;
    }
    const std::vector<int32> &window = labels.meanings[label];
    if (window.size() != static_cast<size_t>(tree.ContextWidth()))
      KALDI_ERR << "The graph has contexts of " << window.size()
                << " phones but the tree of " << tree.ContextWidth()
                << "; compose the context with the tree's width and central "
                   "position.";
    states.assign(1, window[tree.CentralPosition()]);
    for (const HmmTopology::HmmState &state :
         model.GetTopo().TopologyForPhone(states[0]))
      states.push_back(state.forward_pdf_class == kNoPdf
                           ? 0
                           : TransitionStateInContext(
                                 tree, model, window,
                                 static_cast<int32>(states.size()) - 1));
    const auto [hmm, is_new] = entries_of_hmm.try_emplace(states);
    if (is_new) hmm->second = AddHmm(states, model, transition_scale, &h);
    for (FlatArc arc : hmm->second) {
      arc.olabel = label;
      h.AddArc(kHub, arc);
    }
  }
  return h.Build(kHub);
}

FlatFst ExpandPhones(const FlatFst &phones,
                     const IntegerSet &disambiguation_phones,
                     const ContextDependency &tree,
                     const TransitionModel &model, float transition_scale,
                     std::vector<int32> *disambiguation_ids) {
  ContextLabels labels;
  FlatFst in_context =
      ComposeContext(phones, tree.ContextWidth(), tree.CentralPosition(),
                     disambiguation_phones, &labels);
  return SortAndCompose(MakeHTransducer(labels, tree, model, transition_scale,
                                        disambiguation_ids),
                        std::move(in_context));
}

// A state can hold a loop only if all the arcs on the loop's side of it agree
// on that loop. Where they do not, each loop gets a state of its own, which an
// epsilon joins to the original.
void AddSelfLoops(const TransitionModel &model,
                  const IntegerSet &disambiguation_ids, float self_loop_scale,
                  bool reorder, FlatFst *fst) {
  if (fst->start == kNoState) return;
  constexpr int32 kUnseen = -1, kMixed = -2;
  std::vector<int32> loop_of(fst->NumStates(), kUnseen);
  const auto note = [&](int32 state, int32 loop) {
    loop_of[state] =
        loop_of[state] == kUnseen || loop_of[state] == loop ? loop : kMixed;
  };
  if (reorder) note(fst->start, 0);
  for (int32 state = 0; state < fst->NumStates(); ++state) {
    if (!reorder && fst->finals[state] != kInfiniteCost) note(state, 0);
    for (const FlatArc &arc : fst->Arcs(state))
      note(reorder ? arc.nextstate : state,
           LoopingStateOf(arc, model, disambiguation_ids));
  }
  const auto leaving_cost = [&](int32 loop) {
    return loop > 0 ? -self_loop_scale * model.GetNonSelfLoopLogProb(loop)
                    : 0.0f;
  };

  FstBuilder result(fst->NumStates());
  const auto add_loop = [&](int32 state, int32 loop) {
    const int32 id = model.SelfLoopOf(loop);
    result.AddArc(
        state,
        {id, 0, TransitionScales{0, self_loop_scale}.CostOf(model, id), state});
  };
  std::unordered_map<std::array<int32, 2>, int32, IntegersHash> holders;
  const auto holder = [&](int32 state, int32 loop) {
    if (loop == 0 || loop_of[state] != kMixed) return state;
    const auto [entry, is_new] = holders.try_emplace({state, loop});
    if (!is_new) return entry->second;
    entry->second = result.AddState();
    add_loop(entry->second, loop);
    if (reorder)
      result.AddArc(entry->second, {0, 0, leaving_cost(loop), state});
    else
      result.AddArc(state, {0, 0, 0.0f, entry->second});
    return entry->second;
  };
  for (int32 state = 0; state < fst->NumStates(); ++state) {
    result.SetFinal(state, fst->finals[state] + leaving_cost(loop_of[state]));
    for (FlatArc arc : fst->Arcs(state)) {
      const int32 loop = LoopingStateOf(arc, model, disambiguation_ids);
      arc.weight += leaving_cost(reorder ? loop_of[state] : loop);
      if (reorder) arc.nextstate = holder(arc.nextstate, loop);
      result.AddArc(reorder ? state : holder(state, loop), arc);
    }
    if (loop_of[state] > 0) add_loop(state, loop_of[state]);
  }
  *fst = result.Build(fst->start);
}

void TransitionScales::Register(OptionsItf *options) {
  options->Register(
      "transition-scale", &transition,
      "Multiplies the costs of the choice among the ways out of an HMM state");
  options->Register(
      "self-loop-scale", &self_loop,
      "Multiplies the costs of staying in an HMM state or leaving it");
}

float TransitionScales::CostOf(const TransitionModel &model,
                               int32 transition_id) const {
  const float log_prob = model.GetTransitionLogProb(transition_id);
  if (model.IsSelfLoop(transition_id)) return 0.0f - self_loop * log_prob;
  const float leaving = model.GetNonSelfLoopLogProb(
      model.TransitionIdToTransitionState(transition_id));
  return 0.0f - self_loop * leaving - transition * (log_prob - leaving);
}

void AddTransitionCosts(const TransitionModel &model,
                        const TransitionScales &scales, FlatFst *fst) {
  for (FlatArc &arc : fst->arcs)
    if (arc.ilabel != 0) arc.weight += scales.CostOf(model, arc.ilabel);
}

}  // namespace cortado
}  // namespace kaldi
