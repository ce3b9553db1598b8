// What the CPU's and the GPU's computation of the objective have in common.

#pragma once

#include <cmath>
#include <limits>
#include <memory>

#include "chain/chain-training.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

// The denominator clamps outputs to this, and training pulls them back to it.
constexpr float kOutputLimit = 30;
// A frame whose denominator posteriors miss one by more has failed.
constexpr float kPosteriorTolerance = 0.1f;

KALDI_HD inline float ClampOutput(float output) {
  return fminf(fmaxf(output, -kOutputLimit), kOutputLimit);
}

// Unweighted sums over a minibatch.
struct ChainSums {
  double log_prob_ratio = 0;  // of numerator to denominator
  double squared_outputs = 0;
  double xent = 0;
};

// Turns posteriors and sums into the results that ChainObjective promises.
struct ChainTerms {
  ChainTrainingOptions options;
  float weight;

  KALDI_HD float OutputDeriv(float output, float numerator,
                             float denominator) const {
    return weight * (numerator - denominator - options.l2_regularize * output) -
           options.out_of_range_regularize * (output - ClampOutput(output));
  }
  KALDI_HD float XentDeriv(float numerator) const {
    return weight * options.xent_regularize * numerator;
  }

  // Any failure must have made one of the sums infinite or NaN.
  KALDI_HD ChainStats Stats(const ChainSums &sums, int32 rows) const {
    constexpr double kFailedObjective = -10;
    const double frames = double{weight} * rows;
    if (!std::isfinite(sums.log_prob_ratio + sums.squared_outputs + sums.xent))
      return {kFailedObjective * frames, 0, 0, frames, 1};
    const double l2_term =
        options.l2_regularize == 0
            ? 0
            : -0.5 * weight * options.l2_regularize * sums.squared_outputs;
    return {weight * sums.log_prob_ratio, l2_term, weight * sums.xent, frames,
            0};
  }
};

// ChainObjective::Compute(), once the sizes have been checked.
class ObjectiveBackend {
 public:
  virtual ~ObjectiveBackend() = default;
  virtual void Compute(const PackedSupervision &supervision,
                       const ChainMatrices &matrices, ChainStats *stats) = 0;
};

// Tests lower these to reach the paths for large graphs and small cards.
struct GpuLimits {
  int32 shared_bytes = std::numeric_limits<int32>::max();  // for each block
  int32 multiprocessors = std::numeric_limits<int32>::max();
  // Sequences are taken in turns that need at most this, or one at a time.
  size_t scratch_bytes = size_t{1} << 30;
};

std::unique_ptr<ObjectiveBackend> MakeCpuObjective(
    const Stream &stream, const ChainTrainingOptions &options,
    const DenominatorGraph &graph);
std::unique_ptr<ObjectiveBackend> MakeGpuObjective(
    const Stream &stream, const ChainTrainingOptions &options,
    const DenominatorGraph &graph, const GpuLimits &limits = {});

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
