#include "lat/flat-lattice.h"

namespace kaldi {
inline namespace cortado {

FlatLattice::Weight FlatLattice::MakeWeight(float graph_cost,
                                            float acoustic_cost,
                                            Span<const int32> alignment) {
  const auto first = static_cast<uint32>(transition_ids.size());
  transition_ids.insert(transition_ids.end(), alignment.begin(),
                        alignment.end());
  return {graph_cost, acoustic_cost, first,
          static_cast<uint32>(alignment.size)};
}

void FlatLattice::Clear() {
  start = kNoState;
  finals.clear();
  arc_starts.assign(1, 0);
  arcs.clear();
  transition_ids.clear();
}

FlatLattice ToFlatLattice(const RawLattice &raw) {
  FlatLattice lattice;
  if (raw.num_states == 0) return lattice;
  std::vector<uint32> first_arc(raw.num_states + 2);
  std::vector<int32> num_entering(raw.num_states);
  for (const RawLattice::Arc &arc : raw.arcs) {
    ++first_arc[arc.from + 2];
    ++num_entering[arc.to];
  }
  for (size_t s = 1; s < first_arc.size(); ++s)
    first_arc[s] += first_arc[s - 1];
  std::vector<const RawLattice::Arc *> leaving(raw.arcs.size());
  for (const RawLattice::Arc &arc : raw.arcs)
    leaving[first_arc[arc.from + 1]++] = &arc;
  std::vector<FlatLattice::Weight> finals(raw.num_states,
                                          FlatLattice::Weight::Impossible());
  for (const RawLattice::Final &final : raw.finals)
    finals[final.state] = {final.graph_cost, final.acoustic_cost};

  // A state inside a run has one arc in, and one arc out that has no word.
  std::vector<int32> new_state(raw.num_states, kNoState);
  int32 num_kept = 0;
  for (int32 s = 0; s < raw.num_states; ++s) {
    const bool inside_run = s != raw.start && !finals[s].IsPossible() &&
                            num_entering[s] == 1 &&
                            first_arc[s + 1] == first_arc[s] + 1 &&
                            leaving[first_arc[s]]->word == 0;
    if (!inside_run) new_state[s] = num_kept++;
  }
  lattice.start = new_state[raw.start];
  for (int32 s = 0; s < raw.num_states; ++s) {
    if (new_state[s] == kNoState) continue;
    lattice.AddState(finals[s]);
    for (uint32 a = first_arc[s]; a < first_arc[s + 1]; ++a) {
      FlatLattice::Weight weight = lattice.MakeWeight(0.0f, 0.0f, {});
      const RawLattice::Arc *step = leaving[a];
      for (;; step = leaving[first_arc[step->to]]) {
        weight.graph_cost += step->graph_cost;
        weight.acoustic_cost += step->acoustic_cost;
        if (step->transition_id != 0) {
          lattice.transition_ids.push_back(step->transition_id);
          ++weight.num_frames;
        }
        if (new_state[step->to] != kNoState) break;
      }
      lattice.AddArcToLastState(
          {leaving[a]->word, new_state[step->to], weight});
    }
  }
  return lattice;
}

RawLattice ToRawLattice(const FlatLattice &lattice) {
  RawLattice raw;
  if (lattice.Empty()) return raw;
  raw.num_states = lattice.NumStates();
  raw.start = lattice.start;
  const auto add_run = [&](int32 from, int32 to, int32 word,
                           const FlatLattice::Weight &weight) {
    const Span<const int32> ids = lattice.Alignment(weight);
    RawLattice::Arc arc{
        from, to, 0, word, weight.graph_cost, weight.acoustic_cost};
    if (ids.Empty()) raw.arcs.push_back(arc);
    for (size_t i = 0; i < ids.size; ++i) {
      arc.to = i + 1 == ids.size ? to : raw.num_states++;
      arc.transition_id = ids[i];
      raw.arcs.push_back(arc);
      arc = {arc.to, to, 0, 0, 0.0f, 0.0f};
    }
  };
  for (int32 s = 0; s < lattice.NumStates(); ++s) {
    for (const FlatLattice::Arc &arc : lattice.Arcs(s))
      add_run(s, arc.nextstate, arc.word, arc.weight);
    const FlatLattice::Weight &final = lattice.finals[s];
    if (!final.IsPossible()) continue;
    if (final.num_frames == 0) {
      raw.finals.push_back({s, final.graph_cost, final.acoustic_cost});
    } else {
      const int32 end = raw.num_states++;
      add_run(s, end, 0, final);
      raw.finals.push_back({end, 0.0f, 0.0f});
    }
  }
  return raw;
}

}  // namespace cortado
}  // namespace kaldi
