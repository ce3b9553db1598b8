// A mixture as a list of means and variances, which is the form to edit it in.

#pragma once

#include <vector>

#include "base/random.h"
#include "gmm/diag-gmm.h"

namespace kaldi {
inline namespace cortado {

struct Gaussian {
  double weight = 1;
  Vector<double> mean, variance;
};

std::vector<Gaussian> GaussiansOf(const DiagGmm &gmm);
DiagGmm MixtureOf(const std::vector<Gaussian> &gaussians);

// Of all the rows, with variances of at least `floor`. Throws if there are
// none.
Gaussian GaussianOfFrames(MatrixView<const float> frames, double floor);

// Halves the heaviest Gaussian until there are `target`, moving the halves
// apart at random by `perturbation` standard deviations.
void SplitGaussians(int32 target, float perturbation, Rng *rng, DiagGmm *gmm);
// Joins the pair that costs the least likelihood until there are `target`.
void MergeGaussians(int32 target, DiagGmm *gmm);

}  // namespace cortado
}  // namespace kaldi
