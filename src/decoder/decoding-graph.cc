#include "decoder/decoding-graph.h"

#include "hmm/hmm-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

DecodingGraph ReadGraph(const std::string &fst_rxfilename,
                        const TransitionModel &model) {
  const FlatFst fst = ReadFlatFst(fst_rxfilename);
  try {
    return {fst, model};
  } catch (const KaldiFatalError &) {
    RethrowWithContext("Cannot decode with " + fst_rxfilename);
  }
}

}  // namespace

DecodingGraph::DecodingGraph(const FlatFst &fst, const TransitionModel &model)
    : DecodingGraph(fst.start, model) {
  CheckGraphFitsModel(fst, model);
  Resize(fst.NumStates());
  arcs_.reserve(fst.arcs.size());
  labels_.reserve(fst.arcs.size());
  for (int32 s = 0; s < fst.NumStates(); ++s)
    LayOut(s, fst.finals[s], fst.Arcs(s), model);
}

DecodingGraph::DecodingGraph(const std::string &fst_rxfilename,
                             const TransitionModel &model)
    : DecodingGraph(ReadGraph(fst_rxfilename, model)) {}

DecodingGraph::DecodingGraph(int32 start, const TransitionModel &model)
    : start_(start),
      num_pdfs_(model.NumPdfs()),
      marked_phones_(model.NumTransitionIds() + 1) {
  Resize(start + 1);
}

void DecodingGraph::Resize(int32 num_states) {
  states_.resize(num_states);
  finals_.resize(num_states, kInfiniteCost);
}

void DecodingGraph::LayOut(int32 state, float final_cost,
                           Span<const FlatArc> arcs,
                           const TransitionModel &model) {
  const auto add_arcs = [&](bool emitting) {
    for (const FlatArc &arc : arcs) {
      if ((arc.ilabel != 0) != emitting) continue;
      arcs_.push_back({emitting ? model.TransitionIdToPdf(arc.ilabel) : kNoPdf,
                       arc.weight, arc.nextstate});
      labels_.push_back({arc.ilabel, arc.olabel});
      marked_phones_[arc.ilabel] = model.PhoneMarkedBy(arc.ilabel);
    }
    return static_cast<uint32>(arcs_.size());
  };
  states_[state] = {static_cast<uint32>(arcs_.size()), add_arcs(false),
                    add_arcs(true)};
  finals_[state] = final_cost;
}

size_t DecodingGraph::Bytes() const {
  return states_.size() * (sizeof(State) + sizeof(float)) +
         arcs_.size() * (sizeof(Arc) + sizeof(Labels)) +
         marked_phones_.size() * sizeof(int32);
}

}  // namespace cortado
}  // namespace kaldi
