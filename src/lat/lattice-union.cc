#include "lat/lattice-union.h"

#include <cmath>

#include "lat/lattice-algorithms.h"
#include "lat/path-costs.h"

namespace kaldi {
inline namespace cortado {

FlatLattice LatticeUnion(const std::vector<FlatLattice> &parts) {
  FlatLattice result;
  result.start = result.AddState();
  int32 offset = 1;
  for (const FlatLattice &part : parts) {
    if (!part.Empty()) result.AddArcToLastState({0, offset + part.start, {}});
    offset += part.NumStates();
  }
  for (const FlatLattice &part : parts) {
    const auto copy = [&](const FlatLattice::Weight &weight) {
      return result.MakeWeight(weight.graph_cost, weight.acoustic_cost,
                               part.Alignment(weight));
    };
    offset = result.NumStates();
    for (int32 s = 0; s < part.NumStates(); ++s) {
      result.AddState(copy(part.finals[s]));
      for (const auto &[word, next, weight] : part.Arcs(s))
        result.AddArcToLastState({word, offset + next, copy(weight)});
    }
  }
  TopSortAndTrim(&result);
  return result;
}

void NormalizeLattice(double total, FlatLattice *lattice) {
  TopSortAndTrim(lattice);
  if (lattice->Empty()) return;
  const double change =
      -std::log(total) - PathCosts(*lattice, Semiring::kLog).Total();
  for (FlatLattice::Weight &final : lattice->finals)
    final.graph_cost = static_cast<float>(final.graph_cost + change);
}

}  // namespace cortado
}  // namespace kaldi
