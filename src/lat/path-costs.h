#pragma once

#include <vector>

#include "fstext/fst-edits.h"
#include "lat/flat-lattice.h"

namespace kaldi {
inline namespace cortado {

// The costs of the ways to and from each state: of the best in the tropical
// semiring, and of all together in the log semiring.
class PathCosts {
 public:
  // `lattice` must be in topological order, and not empty.
  PathCosts(const FlatLattice &lattice, Semiring semiring);

  double Total() const { return backward_[0]; }
  // How much more than Total() the paths cost that leave `from` by this weight
  // for `to`, which is kNoState for a final weight. In the log semiring that is
  // minus the log of their posterior.
  double Excess(int32 from, const FlatLattice::Weight &weight, int32 to) const {
    return forward_[from] + weight.Cost() +
           (to == kNoState ? 0.0 : backward_[to]) - Total();
  }

 private:
  std::vector<double> forward_, backward_;
};

}  // namespace cortado
}  // namespace kaldi
