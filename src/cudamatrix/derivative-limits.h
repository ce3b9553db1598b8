// Keeps the derivatives of a recurrence from exploding.

#pragma once

#include "device/stream.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

enum LimitCounts {
  kRowsLimited,
  kRowsClipped,
  kRowsAtBoundaries,
  kRowsDropped,
  kLimitCalls,
  kLimitRepairs,
  kNumLimitCounts
};

struct DerivativeLimits {
  double *counts;
  float clipping_threshold;     // 0 for none
  bool clips_elements = false;  // instead of norms; no rows are then counted
  float scale = 1;
  float zeroing_threshold = 0;  // 0 for none
  int32 zeroing_interval = 1, recurrence_interval = 0;
};

// Scales each row of `from`, and clips it. Sequence n drops a row that is too
// large if its recurrence steps over a time n + k * zeroing_interval. `times`
// has one for each step, and `scratch` a column for each count.
void LimitDerivatives(const Stream &stream, const DerivativeLimits &limits,
                      const int32 *times, int32 step_rows,
                      MatrixView<const float> from, MatrixView<float> scratch,
                      MatrixView<float> to);

struct ClippingRepair {
  float least_proportion = 1, target = 0, scale = 0;
};

// If more than the least proportion of rows has been clipped, turns `deriv`
// towards taking from each of `values` its excess over the target. That pull
// has scale * proportion times the size of `deriv`, whose own size is kept;
// a size is the sum of the rows' norms. `scratch` is as above.
void RepairClipped(const Stream &stream, const ClippingRepair &repair,
                   double *counts, MatrixView<const float> values,
                   MatrixView<float> scratch, MatrixView<float> deriv);

}  // namespace cortado
}  // namespace kaldi
