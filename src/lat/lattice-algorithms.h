// Scaling, ordering, pruning and posteriors. Functions that take a const
// lattice need its states in topological order.

#pragma once

#include <vector>

#include "hmm/posterior.h"
#include "lat/flat-lattice.h"

namespace kaldi {
inline namespace cortado {

// A linear map of the two costs.
struct LatticeScales {
  double graph = 1.0;
  double acoustic = 1.0;
  double acoustic_to_graph = 0.0;
  double graph_to_acoustic = 0.0;
};
void ScaleLattice(const LatticeScales &scales, FlatLattice *lattice);

// Adds `penalty` to the graph cost of each word.
void AddWordInsertionPenalty(float penalty, FlatLattice *lattice);

// Whether the start is state 0 and every arc leads to a later state.
bool IsTopSorted(const FlatLattice &lattice);
// Makes it so, and removes what is on no complete path. Throws on a cycle.
void TopSortAndTrim(FlatLattice *lattice);

// Keeps the arcs that lie on a path within `beam` of the best.
void PruneLattice(float beam, FlatLattice *lattice);

// The cost of the best way from each state to the end.
std::vector<double> BackwardCosts(const FlatLattice &lattice);
// The frame at which each state lies. Throws if paths disagree.
std::vector<int32> StateTimes(const FlatLattice &lattice);

// log(exp(a) + exp(b))
double LogAdd(double a, double b);

struct LatticePosteriors {
  Posterior transition_ids;
  double log_likelihood = 0.0;           // of all paths together
  double acoustic_log_likelihood = 0.0;  // expected over the paths
};
LatticePosteriors ComputePosteriors(const FlatLattice &lattice);

}  // namespace cortado
}  // namespace kaldi
