// The models that training starts from.

#pragma once

#include "gmm/gaussians.h"
#include "gmm/gmm-stats.h"
#include "gmmam/gmm-model.h"
#include "tree/context-dep.h"
#include "tree/tree-stats.h"

namespace kaldi {
inline namespace cortado {

Gaussian GaussianOf(const GaussStats &stats, double variance_floor);
// With means and variances of 1. `dim_text` is a program's argument.
Gaussian GaussianOfOnes(const std::string &dim_text);

// Every pdf is `gaussian`, with its mean moved by `perturbation` standard
// deviations.
GmmModel FlatStartModel(const ContextDependency &tree,
                        const HmmTopology &topology, const Gaussian &gaussian,
                        float perturbation, Rng *rng);

// The statistics that reach each leaf. Throws if some reach none.
std::vector<GaussStats> StatsOfLeaves(const ContextDependency &tree,
                                      const TreeStats &stats);
Vector<float> OccupanciesOf(const std::vector<GaussStats> &leaves);

// One Gaussian for each leaf. A leaf without frames gets that of all the
// frames, and a warning.
GmmModel ModelFromLeaves(const ContextDependency &tree,
                         const HmmTopology &topology,
                         const std::vector<GaussStats> &leaves,
                         double variance_floor);

// Gives each leaf that has frames the GMM that modelled most of them before.
void InheritPdfs(const ContextDependency &old_tree, const GmmModel &old_model,
                 const ContextDependency &tree, const TreeStats &stats,
                 GmmModel *model);

}  // namespace cortado
}  // namespace kaldi
