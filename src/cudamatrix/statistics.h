// The kernels of statistics pooling. A row of moments is a count, then sums and
// optionally sums of squares. The backward kernels overwrite their last
// argument.

#pragma once

#include "device/stream.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

// The moments of each row by itself.
void MomentsForward(const Stream &stream, MatrixView<const float> values,
                    MatrixView<float> moments);
void MomentsBackward(const Stream &stream, MatrixView<const float> values,
                     MatrixView<const float> moments_deriv,
                     MatrixView<float> values_deriv);

// Any columns that the output has beyond the averages come first, and hold the
// log of the count.
struct Summary {
  bool has_deviations;
  float variance_floor;
};

void SummaryForward(const Stream &stream, const Summary &summary,
                    MatrixView<const float> moments, MatrixView<float> output);
void SummaryBackward(const Stream &stream, const Summary &summary,
                     MatrixView<const float> moments,
                     MatrixView<const float> output_deriv,
                     MatrixView<float> moments_deriv);

}  // namespace cortado
}  // namespace kaldi
