// Low-rank approximation of affine components, by singular value decomposition.

#pragma once

#include "nnet3/nnet-nnet.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct FactorizationOptions {
  int32 bottleneck_dim = -1;
  // If positive, replaces bottleneck_dim by the fewest singular values whose
  // squares make up this share of the total.
  float energy_threshold = 0.0f;
  // The largest acceptable ratio of new to old weights.
  float shrinkage_threshold = 1.0f;
};

// Replaces each of these affine components NAME, and each node that applies it,
// by a linear NAME_a and an affine NAME_b, unless the saving is too small.
// Returns how many it replaced.
int32 FactorizeComponents(const std::vector<int32> &components,
                          const FactorizationOptions &options, Nnet *nnet);

// Replaces the weights of an affine component by the nearest matrix of this
// rank. False if their size already limits them to that.
bool ReduceRank(int32 component, int32 rank, Nnet *nnet);

// Whether this is an AffineComponent or a NaturalGradientAffineComponent.
bool IsAffine(const Component &component);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
