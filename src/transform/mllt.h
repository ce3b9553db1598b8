// The maximum-likelihood linear transform, which makes diagonal covariances fit
// the features as well as they can.
//
// A square matrix A maps both the frames and the means. If Gaussian g has the
// posterior p for frame x, that adds
//   p * (log |det A| - sum_i (a_i . (x - mean_g))^2 / (2 variance_gi))
// to the expected log-likelihood, where a_i is row i. So in the terms of
// row-stats.h, k_i is zero and G_i sums p (x - mean_g)(x - mean_g)' /
// variance_gi.

#pragma once

#include "base/random.h"
#include "gmm/diag-gmm.h"
#include "transform/gaussian-posterior.h"
#include "transform/row-stats.h"

namespace kaldi {
inline namespace cortado {

class MlltStats {
 public:
  MlltStats() = default;
  explicit MlltStats(int32 dim) : stats_(dim, dim) {}

  // Posteriors below `prune_threshold` are sampled.
  void Accumulate(const std::vector<DiagGmm> &pdfs,
                  MatrixView<const float> feats, const GaussPost &posteriors,
                  float prune_threshold, Rng *rng);
  void Add(const MlltStats &other) { stats_.Add(other.stats_); }

  // Logs the gain. Throws if there are too few frames.
  Matrix<float> Estimate() const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  RowStats stats_;
};

}  // namespace cortado
}  // namespace kaldi
