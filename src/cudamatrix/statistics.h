// The kernels of statistics pooling. A row of moments is a count, then sums and
// optionally sums of squares. The backward kernels overwrite their last
// argument.

#pragma once

#include "device/stream.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

// Row r of the moments is of the values' rows r, r + moments.rows and so on. So
// it is of one row if they have as many, and of a whole sequence if the moments
// have one time step.
void MomentsForward(const Stream &stream, MatrixView<const float> values,
                    MatrixView<float> moments);
void MomentsBackward(const Stream &stream, MatrixView<const float> values,
                     MatrixView<const float> moments_deriv,
                     MatrixView<float> values_deriv);

struct RowRun {
  int32 first, count;
};
// Row r of the moments is of runs[r], which is in the stream's memory.
void MomentsOfRuns(const Stream &stream, MatrixView<const float> values,
                   const RowRun *runs, MatrixView<float> moments);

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
