#include "feat/feature-transforms.h"

#include <algorithm>
#include <vector>

#include "base/kaldi-error.h"
#include "base/wide-floats.h"
#include "matrix/linear-algebra.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kMaxContext = 999;

// Convolves `filter` with the one that fits a slope to 2 * window + 1 frames.
std::vector<float> Differentiate(const std::vector<float> &filter,
                                 int32 window) {
  const double sum_of_squares = window * (window + 1.0) * (2 * window + 1) / 3;
  std::vector<float> result(filter.size() + 2 * window);
  for (int32 offset = -window; offset <= window; ++offset)
    for (size_t i = 0; i < filter.size(); ++i)
      result[i + window + offset] += static_cast<float>(offset) * filter[i];
  for (float &weight : result)
    weight = static_cast<float>(weight / sum_of_squares);
  return result;
}

Span<const float> ClampedRow(MatrixView<const float> feats, int32 row) {
  return feats.Row(std::clamp(row, 0, feats.rows - 1));
}

// Each row of `sums` weights the rows of `frames` from the same one on.
KALDI_ALSO_FOR_AVX void Convolve(const std::vector<float> &filter,
                                 const float *frames, Matrix<float> *sums) {
  const size_t size = sums->Elements().size, cols = sums->NumCols();
  for (size_t i = 0; i < size; i += kWidth) {
    WideFloats sum{}, values;
    for (size_t tap = 0; tap < filter.size(); ++tap) {
      LoadWide(frames + tap * cols + i, &values);
      sum += filter[tap] * values;
    }
    std::memcpy(sums->Data() + i, &sum, sizeof(sum));
  }
}

}  // namespace

void DeltaFeaturesOptions::Register(OptionsItf *options) {
  options->Register("delta-order", &order, "Highest derivative to append");
  options->Register("delta-window", &window,
                    "Frames on each side that each derivative is fitted to");
}

void DeltaFeaturesOptions::Check() const {
  if (order < 0 || order > kMaxContext)
    KALDI_ERR << "--delta-order=" << order << " must be from 0 to "
              << kMaxContext << ".";
  if (window < 1 || window > kMaxContext)
    KALDI_ERR << "--delta-window=" << window << " must be from 1 to "
              << kMaxContext << ".";
}

Matrix<float> ComputeDeltas(const DeltaFeaturesOptions &options,
                            MatrixView<const float> feats) {
  options.Check();
  Matrix<float> result(feats.rows, feats.cols * (options.order + 1));
  if (feats.Empty()) return result;
  // With the first and last frame repeated, each offset is one run of values.
  // The spare rows make its length whole vectors, which are all rounded alike.
  const int32 margin = options.order * options.window;
  const int32 rows = RoundUpToMultiple(feats.rows, kWidth);
  const Matrix<float> padded =
      SpliceFrames({0, 0}, feats, -margin, rows + 2 * margin);
  Matrix<float> sums(rows, feats.cols);
  std::vector<float> filter{1};
  for (int32 order = 0; order <= options.order; ++order) {
    if (order > 0) filter = Differentiate(filter, options.window);
    Convolve(filter, padded.RowData(margin - order * options.window), &sums);
    for (int32 t = 0; t < feats.rows; ++t)
      std::copy_n(sums.RowData(t), feats.cols,
                  result.RowData(t) + order * feats.cols);
  }
  return result;
}

void SpliceOptions::Register(OptionsItf *options) {
  options->Register("left-context", &left_context,
                    "Earlier frames to put before each frame");
  options->Register("right-context", &right_context,
                    "Later frames to put after each frame");
}

void SpliceOptions::Check() const {
  if (std::min(left_context, right_context) < 0 ||
      std::max(left_context, right_context) > kMaxContext)
    KALDI_ERR << "--left-context=" << left_context
              << " and --right-context=" << right_context
              << " must be from 0 to " << kMaxContext << ".";
}

Matrix<float> SpliceFrames(const SpliceOptions &options,
                           MatrixView<const float> feats, int32 first,
                           int32 count) {
  options.Check();
  Matrix<float> result(count, feats.cols * options.NumFrames());
  float *out = result.Data();
  for (int32 t = first; t < first + count; ++t)
    for (int32 offset = -options.left_context; offset <= options.right_context;
         ++offset)
      out = std::copy_n(ClampedRow(feats, t + offset).data, feats.cols, out);
  return result;
}

Matrix<float> TransformFrames(MatrixView<const float> transform,
                              MatrixView<const float> feats) {
  KALDI_ASSERT(TransformAccepts(transform, feats.cols));
  Matrix<float> result(feats.rows, transform.rows);
  if (transform.cols > feats.cols) {
    for (int32 t = 0; t < feats.rows; ++t)
      for (int32 d = 0; d < transform.rows; ++d)
        result(t, d) = transform(d, feats.cols);
  }
  Gemm(1.0f, feats, kNoTrans, transform.ColRange(0, feats.cols), kTrans, 1.0f,
       result.View());
  return result;
}

}  // namespace cortado
}  // namespace kaldi
