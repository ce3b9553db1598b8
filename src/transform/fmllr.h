// Feature-space MLLR: the affine transform that best fits a speaker to a model.
//
// Frame x becomes W z, where z is x followed by a one. If Gaussian g has the
// posterior p for the frame, that adds
//   p * (log |det A| - sum_i (w_i . z - mean_gi)^2 / (2 variance_gi))
// to the expected log-likelihood, where A is the square part of W, and its
// determinant accounts for the change of volume. Expanding the square gives the
// terms of row-stats.h:
//   k_i sums p z mean_gi / variance_gi, and G_i sums p z z' / variance_gi.

#pragma once

#include <string>

#include "gmm/diag-gmm.h"
#include "transform/gaussian-posterior.h"
#include "transform/row-stats.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct FmllrOptions {
  std::string update_type = "full";
  float min_count = 500;
  int32 num_iters = 40;

  void Register(OptionsItf *options);
};

struct FmllrEstimate {
  Matrix<float> transform;
  double gain = 0;  // in log-likelihood, over all the frames
  double count = 0;
};

class FmllrStats {
 public:
  explicit FmllrStats(int32 dim) : stats_(dim, dim + 1) {}

  // Throws if the features or the posteriors do not fit `pdfs`.
  void Accumulate(const std::vector<DiagGmm> &pdfs,
                  MatrixView<const float> feats, const GaussPost &posteriors);
  void Add(const FmllrStats &other) { stats_.Add(other.stats_); }

  // The identity if there are too few frames.
  FmllrEstimate Estimate(const FmllrOptions &options) const;

 private:
  RowStats stats_;
};

}  // namespace cortado
}  // namespace kaldi
