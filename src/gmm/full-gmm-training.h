// Likelihoods and maximum-likelihood training of a mixture with full
// covariances.
//
// Both are linear in a frame's powers: 1, x, and the lower triangle of x x'.
// The log of a Gaussian's weighted density is their dot product with one row of
// coefficients, and its statistics are their sum, weighted by its posteriors.

#pragma once

#include <functional>

#include "base/random.h"
#include "gmm/full-gmm.h"
#include "gmm/gaussian-selection.h"
#include "gmm/gmm-stats.h"

namespace kaldi {
inline namespace cortado {

class FullGmmScorer {
 public:
  explicit FullGmmScorer(const FullGmm &gmm);

  // Takes a frame, its powers and the posteriors that are not negligible, in
  // the order of the selection.
  using Visitor =
      std::function<void(int32 t, Span<const float> powers,
                         std::vector<GaussianPosterior> *posteriors)>;
  // Returns the log-likelihood. Frames are weighted unless `weights` is empty,
  // and with a null `selection` all Gaussians count.
  double VisitFrames(MatrixView<const float> frames, Span<const float> weights,
                     const GaussianSelection *selection,
                     const Visitor &visit) const;

 private:
  int32 dim_;
  Matrix<float> coefficients_;
};

// Drops the posteriors below `min_post`, but never the best, and makes the rest
// sum to one.
void PrunePosteriors(float min_post,
                     std::vector<GaussianPosterior> *posteriors);

struct FullGmmUpdateOptions {
  float min_gaussian_weight = 1e-5f;
  float min_gaussian_occupancy = 100;
  float variance_floor = 0.001f;
  float max_condition = 1e4f;
  bool remove_low_count_gaussians = true;

  void Register(OptionsItf *options);
};

class FullGmmStats {
 public:
  FullGmmStats() = default;
  // `flags` are the GmmFlags of what will be updated.
  FullGmmStats(int32 num_gauss, int32 dim, uint16 flags);

  double Count() const;
  // The arguments and the result are those of VisitFrames().
  double Accumulate(const FullGmmScorer &gmm, MatrixView<const float> frames,
                    Span<const float> weights,
                    const GaussianSelection *selection);
  // Throws if the sizes differ.
  void Add(const FullGmmStats &other);
  // Returns the gain in the expected log-likelihood.
  double Update(const FullGmmUpdateOptions &options, uint16 flags,
                FullGmm *gmm) const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  int32 NumGauss() const { return powers_.NumRows(); }
  // Of a Gaussian's frames; zero if it has none.
  Vector<double> Mean(int32 g) const;
  // About that mean, and not divided by the count.
  Matrix<double> Scatter(int32 g) const;
  // The precision that fits a Gaussian's frames, if its mean is `mean`.
  Matrix<double> Precision(const FullGmmUpdateOptions &options, int32 g,
                           Span<const double> mean) const;

  uint16 flags_ = 0;
  int32 dim_ = 0;
  Matrix<double> powers_;  // summed for each Gaussian
};

// Halves the heaviest Gaussian until there are `target`, moving the halves
// apart at random by `perturbation` standard deviations.
void SplitGaussians(int32 target, float perturbation, Rng *rng, FullGmm *gmm);

// With the same weights, means and variances, and no correlations.
DiagGmm DiagonalOf(const FullGmm &gmm);

}  // namespace cortado
}  // namespace kaldi
