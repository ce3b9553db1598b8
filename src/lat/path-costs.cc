#include "lat/path-costs.h"

namespace kaldi {
inline namespace cortado {

PathCosts::PathCosts(const FlatLattice &lattice, Semiring semiring)
    : forward_(lattice.NumStates(), kInfiniteCost),
      backward_(lattice.NumStates()) {
  forward_[0] = 0.0;
  for (int32 s = 0; s < lattice.NumStates(); ++s) {
    for (const FlatLattice::Arc &arc : lattice.Arcs(s))
      forward_[arc.nextstate] = AddCosts(semiring, forward_[arc.nextstate],
                                         forward_[s] + arc.weight.Cost());
  }
  for (int32 s = lattice.NumStates() - 1; s >= 0; --s) {
    backward_[s] = lattice.finals[s].Cost();
    for (const FlatLattice::Arc &arc : lattice.Arcs(s))
      backward_[s] = AddCosts(semiring, backward_[s],
                              arc.weight.Cost() + backward_[arc.nextstate]);
  }
}

}  // namespace cortado
}  // namespace kaldi
