// The maximum-likelihood linear transform, which makes diagonal covariances fit
// the features as well as they can.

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
