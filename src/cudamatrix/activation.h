// Everything that follows a layer's matrix product, fused:
//
//   output = mask * (scale * f(input) + offset) + bypass_scale * bypass
//
// with a scale and an offset for each column, which batch normalisation derives
// from the minibatch. Every stage is optional. Each direction makes at most two
// passes over memory, one for column sums and one for the result; f(input) is
// recomputed rather than stored. The input, the bypass, the output and their
// derivatives have the same elements; if bfloats, in aligned packs of 8.

#pragma once

#include "cudamatrix/any-matrix.h"
#include "device/stream.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

enum class Nonlinearity { kIdentity, kRectifier, kSigmoid, kTanh };

// Rows of Activation::nonlinearity_stats, summed over minibatches.
enum NonlinearityStat {
  kValueSum,
  kSlopeSum,
  kForwardCount,
  kDerivSumSquares,
  kBackwardCount,
  kTimesRepaired,
  kTimesChecked,
  kNumNonlinearityStats
};
// Rows of BatchNorm::stats.
enum BatchNormStat {
  kBatchSum,
  kBatchSumSquares,
  kBatchCount,
  kNumBatchNormStats
};

struct Activation {
  struct BatchNorm {
    int32 block_dim = 0;  // 0 for none; columns this far apart are pooled
    float epsilon = 0;
    float target_rms = 1;
    MatrixView<double> stats;  // added to, unless empty
  };
  // In half of all minibatches, nudges the units whose mean slope lies outside
  // the thresholds. Needs nonlinearity_stats.
  struct SelfRepair {
    float scale = 0;
    float lower_threshold = 0;
    float upper_threshold = 1;
    int32 block_dim = 0;
    const uint64 *seed = nullptr;  // on the device
    uint64 salt = 0;
  };

  AnyMatrix input;
  Nonlinearity function = Nonlinearity::kIdentity;
  MatrixView<double> nonlinearity_stats;
  bool adds_nonlinearity_stats = false;
  SelfRepair repair;

  BatchNorm batch_norm;
  // Both or neither; not with batch_norm.
  const float *fixed_scale = nullptr;
  const float *fixed_offset = nullptr;

  // The mask and the bypass are read through tables that give their step for
  // each step of the input (see gather.h). A bypass step of -1 adds nothing.
  int32 step_rows = 1;
  MatrixView<const float> mask;
  const int32 *mask_steps = nullptr;
  AnyMatrix bypass;
  const int32 *bypass_steps = nullptr;
  float bypass_scale = 0;

  // ActivationMemoRows() rows of input.cols with no padding, kept from forward
  // to backward. Needed with batch_norm or nonlinearity_stats.
  MatrixView<float> memo;
};

int32 ActivationMemoRows();

void ActivationForward(const Stream &stream, const Activation &activation,
                       AnyMatrix output);

// Overwrites `input_deriv`. Unless `bypass_deriv` is empty, also overwrites or
// adds to those of its steps that the table names, each at most once. Does not
// read activation.bypass.
struct ActivationDerivs {
  AnyMatrix output_deriv;
  AnyMatrix input_deriv;
  AnyMatrix bypass_deriv;
  bool adds_to_bypass_deriv = false;
};
void ActivationBackward(const Stream &stream, const Activation &activation,
                        const ActivationDerivs &derivs);

}  // namespace cortado
}  // namespace kaldi
