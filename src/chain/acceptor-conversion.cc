#include "chain/acceptor-conversion.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

FlatAcceptor ToAcceptor(const FlatFst &fst) {
  FlatAcceptor acceptor;
  for (int32 s = 0; s < fst.NumStates(); ++s) {
    acceptor.AddState();
    acceptor.SetLastStateFinal(fst.finals[s]);
    for (const FlatArc &arc : fst.Arcs(s))
      acceptor.AddArcToLastState({arc.ilabel, arc.weight, arc.nextstate});
  }
  acceptor.SetStart(fst.start);
  return acceptor;
}

FlatFst ToTransducer(const FlatAcceptor &acceptor) {
  FlatFst fst;
  fst.start = acceptor.Start();
  for (int32 s = 0; s < acceptor.NumStates(); ++s) {
    fst.AddState(acceptor.FinalCost(s));
    for (const FlatAcceptor::Arc &arc : acceptor.Arcs(s))
      fst.AddArcToLastState({arc.label, arc.label, arc.cost, arc.next});
  }
  return fst;
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
