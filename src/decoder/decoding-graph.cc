#include "decoder/decoding-graph.h"

#include "hmm/hmm-utils.h"

namespace kaldi {
inline namespace cortado {

DecodingGraph::DecodingGraph(const FlatFst &fst, const TransitionModel &model) {
  Build(fst, model);
}

DecodingGraph::DecodingGraph(const std::string &fst_rxfilename,
                             const TransitionModel &model) {
  const FlatFst fst = ReadFlatFst(fst_rxfilename);
  try {
    Build(fst, model);
  } catch (const KaldiFatalError &) {
    RethrowWithContext("Cannot decode with " + fst_rxfilename);
  }
}

void DecodingGraph::Build(const FlatFst &fst, const TransitionModel &model) {
  CheckGraphFitsModel(fst, model);
  start_ = fst.start;
  num_pdfs_ = model.NumPdfs();
  finals_ = fst.finals;
  marked_phones_.resize(model.NumTransitionIds() + 1);
  arcs_.reserve(fst.arcs.size());
  labels_.reserve(fst.arcs.size());
  const auto add_arcs = [&](int32 state, bool emitting) {
    const auto first = static_cast<uint32>(arcs_.size());
    for (const FlatArc &arc : fst.Arcs(state)) {
      if ((arc.ilabel != 0) != emitting) continue;
      arcs_.push_back({emitting ? model.TransitionIdToPdf(arc.ilabel) : kNoPdf,
                       arc.weight, arc.nextstate});
      labels_.push_back({arc.ilabel, arc.olabel});
      marked_phones_[arc.ilabel] = model.PhoneMarkedBy(arc.ilabel);
    }
    return first;
  };
  for (int32 s = 0; s < fst.NumStates(); ++s)
    states_.push_back({add_arcs(s, false), add_arcs(s, true)});
  states_.push_back({static_cast<uint32>(arcs_.size()), 0});
}

}  // namespace cortado
}  // namespace kaldi
