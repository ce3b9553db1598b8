#include "lat/lattice-relabeling.h"

#include <algorithm>

#include "fstext/fst-builder.h"
#include "fstext/fst-edits.h"
#include "lat/lattice-algorithms.h"

namespace kaldi {
inline namespace cortado {

int32 InsertPhoneLabels(const std::vector<int32> &marked_phones,
                        RawLattice *lattice) {
  int32 last_word = 0;
  for (const RawLattice::Arc &arc : lattice->arcs)
    last_word = std::max(last_word, arc.word);
  for (size_t i = 0, end = lattice->arcs.size(); i < end; ++i) {
    RawLattice::Arc &arc = lattice->arcs[i];
    if (static_cast<size_t>(arc.transition_id) >= marked_phones.size())
      KALDI_ERR << "The model has no transition id " << arc.transition_id
                << "; use the model that the lattice was made with.";
    const int32 phone = marked_phones[arc.transition_id];
    if (phone == 0) continue;
    if (arc.word == 0) {
      arc.word = last_word + phone;
    } else {
      const int32 middle = lattice->num_states++,
                  to = std::exchange(arc.to, middle);
      lattice->arcs.push_back({middle, to, 0, last_word + phone, 0.0f, 0.0f});
    }
  }
  return last_word;
}

void RemovePhoneLabels(int32 last_word, FlatLattice *lattice) {
  for (FlatLattice::Arc &arc : lattice->arcs)
    if (arc.word > last_word) arc.word = 0;
}

void RemoveAlignments(FlatLattice *lattice) {
  for (FlatLattice::Arc &arc : lattice->arcs)
    arc.weight.first_id = arc.weight.num_frames = 0;
  for (FlatLattice::Weight &final : lattice->finals)
    final.first_id = final.num_frames = 0;
  lattice->transition_ids.clear();
}

RawLattice ProjectOnWords(FlatLattice lattice) {
  RemoveAlignments(&lattice);
  RawLattice raw = ToRawLattice(lattice);
  for (RawLattice::Arc &arc : raw.arcs) arc.transition_id = arc.word;
  return raw;
}

// The lattice's weights pass through the composition as input labels.
FlatLattice ComposeLattice(const FlatLattice &lattice, const FlatFst &fst,
                           const Fallbacks &fallbacks) {
  if (lattice.Empty()) return {};
  std::vector<FlatLattice::Weight> weights(1);
  FlatFst words;
  words.start = lattice.start;
  const auto add = [&](int32 word, const FlatLattice::Weight &weight,
                       int32 next) {
    words.AddArcToLastState(
        {static_cast<int32>(weights.size()), word, 0.0f, next});
    weights.push_back(weight);
  };
  for (int32 state = 0; state < lattice.NumStates(); ++state) {
    words.AddState();
    for (const FlatLattice::Arc &arc : lattice.Arcs(state))
      add(arc.word, arc.weight, arc.nextstate);
    if (lattice.finals[state].IsPossible())
      add(0, lattice.finals[state], lattice.NumStates());
  }
  words.AddState(0.0f);
  SortArcs(Side::kOutput, &words);
  const FlatFst composed = Compose(words, fst, fallbacks);

  FlatLattice result;
  result.start = composed.start;
  result.transition_ids = lattice.transition_ids;
  for (int32 state = 0; state < composed.NumStates(); ++state) {
    result.AddState(composed.finals[state] == kInfiniteCost
                        ? FlatLattice::Weight::Impossible()
                        : FlatLattice::Weight{composed.finals[state]});
    for (const FlatArc &arc : composed.Arcs(state)) {
      FlatLattice::Weight weight = weights[arc.ilabel];
      weight.graph_cost += arc.weight;
      result.AddArcToLastState({arc.olabel, arc.nextstate, weight});
    }
  }
  TopSortAndTrim(&result);
  return result;
}

// The other's arcs pass through the composition as output labels.
FlatLattice ComposeLattices(const FlatLattice &lattice,
                            const RawLattice &other) {
  if (other.num_states == 0) return {};
  FstBuilder builder(other.num_states);
  const int32 end = builder.AddState(0.0f);
  std::vector<RawLattice::Arc> arcs(1);
  arcs.insert(arcs.end(), other.arcs.begin(), other.arcs.end());
  for (const RawLattice::Final &final : other.finals)
    arcs.push_back(
        {final.state, end, 0, 0, final.graph_cost, final.acoustic_cost});
  for (size_t a = 1; a < arcs.size(); ++a)
    builder.AddArc(arcs[a].from, {arcs[a].transition_id, static_cast<int32>(a),
                                  arcs[a].graph_cost, arcs[a].to});
  FlatFst fst = builder.Build(other.start);
  SortArcs(Side::kInput, &fst);
  FlatLattice result = ComposeLattice(lattice, fst, {});
  for (FlatLattice::Arc &arc : result.arcs) {
    arc.weight.acoustic_cost += arcs[arc.word].acoustic_cost;
    arc.word = arcs[arc.word].word;
  }
  return result;
}

}  // namespace cortado
}  // namespace kaldi
