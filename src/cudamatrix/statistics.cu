#include "cudamatrix/statistics.h"

#include <cmath>

#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Of dimension `d` of `dim`.
KALDI_HD float Deviation(Span<const float> moments, int32 dim, int32 d,
                         float variance_floor) {
  const float mean = moments[1 + d] / moments[0];
  return sqrtf(
      fmaxf(moments[1 + dim + d] / moments[0] - mean * mean, variance_floor));
}

// Sets the moments of column `c` of `count` rows, `step` apart from `first` on.
KALDI_HD void SumMoments(MatrixView<const float> values, int32 first,
                         int32 count, int32 step, int32 c,
                         Span<float> moments) {
  double sum = 0, squares = 0;
  for (int32 i = 0; i < count; ++i) {
    const double value = values(first + i * step, c);
    sum += value;
    squares += value * value;
  }
  if (c == 0) moments[0] = static_cast<float>(count);
  moments[1 + c] = static_cast<float>(sum);
  if (static_cast<int32>(moments.size) > 1 + values.cols)
    moments[1 + values.cols + c] = static_cast<float>(squares);
}

}  // namespace

void MomentsForward(const Stream &stream, MatrixView<const float> values,
                    MatrixView<float> moments) {
  const int32 count = values.rows / moments.rows;
  KALDI_FOR_EACH(
      stream, moments.rows, values.cols, (int32 r, int32 c) {
        SumMoments(values, r, count, moments.rows, c, moments.Row(r));
      });
}

void MomentsBackward(const Stream &stream, MatrixView<const float> values,
                     MatrixView<const float> moments_deriv,
                     MatrixView<float> values_deriv) {
  const bool has_squares = moments_deriv.cols > 1 + values.cols;
  KALDI_FOR_EACH(
      stream, values.rows, values.cols, (int32 r, int32 c) {
        const float *deriv = moments_deriv.RowData(r % moments_deriv.rows);
        values_deriv(r, c) =
            deriv[1 + c] +
            (has_squares ? 2 * values(r, c) * deriv[1 + values.cols + c] : 0);
      });
}

void MomentsOfRuns(const Stream &stream, MatrixView<const float> values,
                   const RowRun *runs, MatrixView<float> moments) {
  KALDI_FOR_EACH(
      stream, moments.rows, values.cols, (int32 r, int32 c) {
        SumMoments(values, runs[r].first, runs[r].count, 1, c, moments.Row(r));
      });
}

void SummaryForward(const Stream &stream, const Summary &summary,
                    MatrixView<const float> moments, MatrixView<float> output) {
  const int32 num_logs = output.cols - (moments.cols - 1),
              dim = (moments.cols - 1) / (summary.has_deviations ? 2 : 1);
  KALDI_FOR_EACH(
      stream, output.rows, output.cols, (int32 r, int32 c) {
        const int32 d = c - num_logs;
        output(r, c) = d < 0     ? logf(moments(r, 0))
                       : d < dim ? moments(r, 1 + d) / moments(r, 0)
                                 : Deviation(moments.Row(r), dim, d - dim,
                                             summary.variance_floor);
      });
}

void SummaryBackward(const Stream &stream, const Summary &summary,
                     MatrixView<const float> moments,
                     MatrixView<const float> output_deriv,
                     MatrixView<float> moments_deriv) {
  const int32 num_logs = output_deriv.cols - (moments.cols - 1),
              dim = (moments.cols - 1) / (summary.has_deviations ? 2 : 1);
  KALDI_FOR_EACH(
      stream, moments.rows, dim, (int32 r, int32 d) {
        const float count = moments(r, 0);
        float of_mean = output_deriv(r, num_logs + d);
        if (summary.has_deviations) {
          const float of_variance =
              output_deriv(r, num_logs + dim + d) /
              (2 * Deviation(moments.Row(r), dim, d, summary.variance_floor));
          of_mean -= 2 * of_variance * moments(r, 1 + d) / count;
          moments_deriv(r, 1 + dim + d) = of_variance / count;
        }
        moments_deriv(r, 1 + d) = of_mean / count;
        if (d == 0) moments_deriv(r, 0) = 0;
      });
}

}  // namespace cortado
}  // namespace kaldi
