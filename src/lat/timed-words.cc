#include "lat/timed-words.h"

#include <algorithm>

#include "lat/lattice-algorithms.h"

namespace kaldi {
inline namespace cortado {

namespace {

// States `first` to `last`. If that is not the lattice's last, paths end there.
FlatLattice Piece(const FlatLattice &lattice, int32 first, int32 last) {
  FlatLattice piece;
  piece.start = 0;
  const auto copy = [&](const FlatLattice::Weight &weight) {
    return piece.MakeWeight(weight.graph_cost, weight.acoustic_cost,
                            lattice.Alignment(weight));
  };
  for (int32 s = first; s < last; ++s) {
    piece.AddState(copy(lattice.finals[s]));
    for (const FlatLattice::Arc &arc : lattice.Arcs(s))
      piece.AddArcToLastState(
          {arc.word, arc.nextstate - first, copy(arc.weight)});
  }
  piece.AddState(last + 1 < lattice.NumStates() ? FlatLattice::Weight()
                                                : copy(lattice.finals[last]));
  return piece;
}

}  // namespace

std::vector<SpokenWord> SpokenWords(FlatLattice lattice,
                                    const MinimumBayesRiskOptions &options,
                                    int32 piece_states) {
  TopSortAndTrim(&lattice);
  std::vector<SpokenWord> words;
  const int32 num_states = lattice.NumStates();
  if (num_states == 0) return words;
  const std::vector<int32> times = StateTimes(lattice);
  // `reach` is the furthest that a path from an earlier state skips to.
  for (int32 s = 0, first = 0, reach = 0; s < num_states; ++s) {
    if (s + 1 == num_states || (reach == s && s - first >= piece_states &&
                                num_states - s >= piece_states)) {
      const MinimumBayesRisk best(Piece(lattice, first, s), options);
      const double start = times[first];
      for (size_t i = 0; i < best.GetOneBest().size(); ++i)
        words.push_back({best.GetOneBest()[i],
                         start + best.GetOneBestTimes()[i].first,
                         start + best.GetOneBestTimes()[i].second,
                         best.GetOneBestConfidences()[i]});
      first = s;
    }
    if (lattice.finals[s].IsPossible()) reach = num_states;
    for (const FlatLattice::Arc &arc : lattice.Arcs(s))
      reach = std::max(reach, arc.nextstate);
  }
  return words;
}

}  // namespace cortado
}  // namespace kaldi
