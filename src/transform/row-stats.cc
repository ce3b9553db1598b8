#include "transform/row-stats.h"

#include <cmath>

#include "matrix/linear-algebra.h"
#include "matrix/packed-matrix.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Of the part for the elements that may change; zero elsewhere.
Matrix<double> InverseOfFreePart(Matrix<double> quadratic, int32 row,
                                 int32 num_rows, bool diagonal) {
  const auto clear_fixed = [&](double on_diagonal) {
    for (int32 a = 0; diagonal && a < num_rows; ++a)
      for (int32 b = 0; a != row && b < quadratic.NumCols(); ++b)
        quadratic(a, b) = quadratic(b, a) = a == b ? on_diagonal : 0;
  };
  clear_fixed(1);
  if (!Invert(&quadratic))
    KALDI_ERR << "The statistics are singular; the features have too few "
                 "frames, or a dimension that is constant.";
  clear_fixed(0);
  return quadratic;
}

}  // namespace

RowStats::RowStats(int32 rows, int32 cols)
    : linear(rows, cols), quadratic(rows, TriangleSize(cols)) {}

Matrix<double> RowStats::Quadratic(int32 row) const {
  return UnpackSymmetric(quadratic.Row(row), NumCols());
}

void RowStats::AddOuterProducts(MatrixView<const float> vectors,
                                MatrixView<const float> weights) {
  // Few enough for single precision, and for the cache.
  constexpr int32 kAtOnce = 128;
  Matrix<float> products(std::min(kAtOnce, vectors.rows), quadratic.NumCols()),
      sum(NumRows(), quadratic.NumCols());
  for (int32 first = 0; first < vectors.rows; first += kAtOnce) {
    const int32 size = std::min(kAtOnce, vectors.rows - first);
    for (int32 n = 0; n < size; ++n) {
      const float *__restrict vector = vectors.RowData(first + n);
      float *__restrict out = products.RowData(n);
      for (int32 a = 0; a < vectors.cols; ++a)
        for (int32 b = 0; b <= a; ++b) *out++ = vector[a] * vector[b];
    }
    Gemm(1.0f, weights.RowRange(first, size), kTrans,
         products.View().RowRange(0, size), kNoTrans, 0.0f, sum);
    for (size_t i = 0; i < sum.Elements().size; ++i)
      quadratic.Data()[i] += sum.Data()[i];
  }
}

void RowStats::Add(const RowStats &other) {
  if (other.NumRows() != NumRows() || other.NumCols() != NumCols())
    KALDI_ERR << "These statistics have dimension " << other.NumRows()
              << ", but earlier ones have " << NumRows() << '.';
  count += other.count;
  linear.AddMat(1.0, other.linear);
  quadratic.AddMat(1.0, other.quadratic);
}

double RowStats::Objective(const Matrix<double> &transform) const {
  double total =
      count * LogAbsDeterminant(transform.View().ColRange(0, NumRows()));
  for (int32 i = 0; i < NumRows(); ++i) {
    Vector<double> gradient(linear.Row(i));
    Gemv(-0.5, Quadratic(i), kNoTrans, transform.Row(i), 1.0, gradient);
    total += Dot(gradient, transform.Row(i));
  }
  return total;
}

Matrix<double> RowStats::Identity() const {
  return Matrix<double>(
      IdentityMatrix(NumCols()).View().RowRange(0, NumRows()));
}

// With the other rows fixed, det W = w . c, where c is the row's cofactors. The
// gradient count * c / (w . c) + k - G w vanishes at w = G^-1 (alpha c + k)
// with alpha = count / (w . c), which makes
//   a alpha^2 + b alpha = count, where a = c' G^-1 c and b = c' G^-1 k.
// The root with the sign of b is the better one (Gales, "Maximum likelihood
// linear transformations", 1998).
Matrix<double> RowStats::Maximize(int32 num_iterations, bool diagonal) const {
  const int32 dim = NumRows();
  std::vector<Matrix<double>> inverses;
  Matrix<double> from_linear(dim, NumCols());
  for (int32 i = 0; i < dim; ++i) {
    inverses.push_back(InverseOfFreePart(Quadratic(i), i, dim, diagonal));
    Gemv(1.0, inverses[i], kNoTrans, linear.Row(i), 0.0, from_linear.Row(i));
  }
  Matrix<double> transform = Identity();
  Matrix<double> cofactors =
      transform;  // up to a scale: the inverse's transpose
  Vector<double> from_cofactors(NumCols()), overlaps(dim);
  for (int32 iteration = 0; iteration < num_iterations; ++iteration) {
    for (int32 i = 0; i < dim; ++i) {
      Gemv(1.0, inverses[i], kNoTrans, cofactors.Row(i), 0.0, from_cofactors);
      const double a = Dot(from_cofactors, cofactors.Row(i)),
                   b = Dot(from_linear.Row(i), cofactors.Row(i));
      const double alpha =
          (std::copysign(std::sqrt(b * b + 4 * a * count), b) - b) / (2 * a);
      for (int32 c = 0; c < NumCols(); ++c)
        transform(i, c) = alpha * from_cofactors(c) + from_linear(i, c);
      // The Sherman-Morrison formula follows the change of one row.
      Gemv(1.0, cofactors, kNoTrans, transform.Row(i), 0.0, overlaps);
      for (double &value : cofactors.Row(i)) value /= overlaps(i);
      for (int32 other = 0; other < dim; ++other)
        if (other != i)
          Axpy(-overlaps(other), cofactors.Row(i), cofactors.Row(other));
    }
  }
  if (!AllFinite(transform.Elements()))
    KALDI_ERR << "The transform is not finite; gather the statistics over more "
                 "frames.";
  return transform;
}

}  // namespace cortado
}  // namespace kaldi
