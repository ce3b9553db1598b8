#include "transform/affine-transforms.h"

#include <cmath>

#include "matrix/linear-algebra.h"

namespace kaldi {
inline namespace cortado {

Matrix<float> ComposeTransforms(const Matrix<float> &a, const Matrix<float> &b,
                                bool b_is_affine) {
  const bool a_is_affine = a.NumCols() == b.NumRows() + 1;
  if (b.NumRows() == 0 || (a.NumCols() != b.NumRows() && !a_is_affine))
    KALDI_ERR << "A transform with " << a.NumCols()
              << " columns cannot follow one with " << b.NumRows() << " rows.";
  Matrix<float> result(a.NumRows(),
                       b.NumCols() + (a_is_affine && !b_is_affine ? 1 : 0));
  Gemm(1.0f, a.View().ColRange(0, b.NumRows()), kNoTrans, b, kNoTrans, 0.0f,
       result.View().ColRange(0, b.NumCols()));
  for (int32 r = 0; a_is_affine && r < a.NumRows(); ++r)
    result(r, result.NumCols() - 1) += a(r, b.NumRows());
  return result;
}

void PcaStats::Accumulate(MatrixView<const float> rows) {
  if (rows.rows == 0) return;
  if (count_ == 0) {
    sum_.Resize(1, rows.cols);
    scatter_.Resize(rows.cols, rows.cols);
  }
  if (rows.cols != sum_.NumCols())
    KALDI_ERR << "It has dimension " << rows.cols << ", but earlier ones have "
              << sum_.NumCols() << '.';
  const Matrix<double> precise(rows);
  count_ += rows.rows;
  for (int32 r = 0; r < rows.rows; ++r) Axpy(1.0, precise.Row(r), sum_.Row(0));
  Gemm(1.0, precise, kTrans, precise, kNoTrans, 1.0, scatter_);
}

Matrix<float> PcaStats::Transform(const PcaOptions &options) const {
  if (count_ == 0) KALDI_ERR << "There is no data to estimate the PCA from.";
  const int32 dim = sum_.NumCols(), kept = options.dim > 0 ? options.dim : dim;
  if (kept > dim)
    KALDI_ERR << "--dim=" << kept << " exceeds the data's dimension, " << dim
              << '.';
  Matrix<double> covariance = scatter_;
  Gemm(-1 / (count_ * count_), sum_, kTrans, sum_, kNoTrans, 1 / count_,
       covariance);
  const Eigensystem components = SymmetricEigensystem(covariance);
  Matrix<float> transform(kept, dim + (options.normalize_mean ? 1 : 0));
  for (int32 i = 0; i < kept; ++i) {
    constexpr double kSmallestVariance = 1e-15;
    const double scale =
        options.normalize_variance
            ? 1 / std::sqrt(std::max(components.values(i), kSmallestVariance))
            : 1;
    for (int32 d = 0; d < dim; ++d)
      transform(i, d) = static_cast<float>(scale * components.vectors(i, d));
    if (options.normalize_mean)
      transform(i, dim) = static_cast<float>(
          -scale * Dot(components.vectors.Row(i), sum_.Row(0)) / count_);
  }
  return transform;
}

}  // namespace cortado
}  // namespace kaldi
