// Training one mixture of all the frames: a universal background model.

#pragma once

#include "base/random.h"
#include "gmm/gaussian-selection.h"
#include "gmm/gmm-stats.h"

namespace kaldi {
inline namespace cortado {

// Adds the frames' posteriors, each times its weight if `weights` is not
// empty. `selection` may be null. Returns their weighted log-likelihood.
double AccumulateFrames(const DiagGmm &gmm, MatrixView<const float> frames,
                        Span<const float> weights,
                        const GaussianSelection *selection, GmmStats *stats);

// SelectGaussians() for each frame. Adds the log-likelihood to
// `log_likelihood`.
std::vector<std::vector<std::pair<int32, float>>> PrunedPosteriors(
    const DiagGmm &gmm, MatrixView<const float> frames, int32 max_count,
    float min_post, double *log_likelihood);

// A uniform sample of the frames that it is given.
class FrameSample {
 public:
  explicit FrameSample(int32 capacity) : capacity_(capacity) {}

  // Throws if the dimension changes.
  void Add(MatrixView<const float> frames, Rng *rng);
  MatrixView<const float> Frames() const {
    return {values_.data(),
            static_cast<int32>(std::min<int64>(num_seen_, capacity_)), dim_};
  }

 private:
  const int32 capacity_;
  int32 dim_ = 0;
  int64 num_seen_ = 0;
  std::vector<float> values_;
};

struct UbmOptions {
  int32 num_gauss = 100;
  int32 num_gauss_init = 0;  // 0 for num_gauss
  int32 num_iters = 50;
  int32 num_threads = 4;
  GmmUpdateOptions update;
};

// Starts from random frames, and splits Gaussians in the first half of the
// iterations.
DiagGmm TrainUbm(const UbmOptions &options, MatrixView<const float> frames,
                 Rng *rng);

}  // namespace cortado
}  // namespace kaldi
