#include "chain/make-den-graph.h"

#include <cmath>

#include "chain/acceptor-conversion.h"
#include "chain/chain-den-graph.h"
#include "fstext/minimize-encoded.h"
#include "fstext/push-special.h"
#include "fstext/remove-epsilons.h"
#include "hmm/hmm-graphs.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

void RelabelWithPdfs(const TransitionModel &model, FlatFst *fst) {
  for (FlatArc &arc : fst->arcs)
    arc.ilabel = arc.olabel =
        arc.ilabel == 0 ? 0 : model.TransitionIdToPdf(arc.ilabel) + 1;
}

FlatFst MakeDenominatorFst(const ContextDependency &tree,
                           const TransitionModel &model,
                           const FlatFst &phone_lm) {
  std::vector<int32> none;
  FlatFst fst = ExpandPhones(phone_lm, {}, tree, model, 1, &none);
  if (fst.start == kNoState)
    KALDI_ERR << "The phone language model is empty; estimate it again.";
  AddSelfLoops(model, {}, 1, true, &fst);
  RelabelWithPdfs(model, &fst);
  RemoveEpsilons(&fst);
  // States merge if they have the same future or the same past, and each kind
  // of merge opens the way for more of the other.
  constexpr int kNumTurns = 6;
  constexpr float kPushDelta = kCostDelta / 100, kMergeDelta = kCostDelta * 10;
  for (int turn = 0; turn < kNumTurns; ++turn) {
    fst = Reverse(fst);
    PushSpecial(&fst, kPushDelta);
    MinimizeEncoded(&fst, kMergeDelta);
    JoinParallelArcs(Semiring::kLog, &fst);
  }
  RemoveEpsilons(&fst);
  PushSpecial(&fst, kPushDelta);
  KALDI_LOG << "The denominator graph has " << fst.NumStates() << " states and "
            << fst.arcs.size() << " arcs.";
  return fst;
}

FlatFst MakeNormalizationFst(const FlatFst &denominator, int32 num_pdfs) {
  const DenominatorGraph graph(ToAcceptor(denominator), num_pdfs);
  FlatFst fst = denominator;
  fst.finals.assign(fst.finals.size(), 0.0f);
  fst.start = fst.AddState();
  for (int32 state = 0; state < graph.NumStates(); ++state)
    if (const float prob = graph.InitialProbs()[state]; prob > 0)
      fst.AddArcToLastState({0, 0, -std::log(prob), state});
  RemoveEpsilons(&fst);
  SortArcs(Side::kInput, &fst);
  return fst;
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
