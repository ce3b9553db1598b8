#include "matrix/linear-algebra.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "testing/expect-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

Matrix<double> Random(int32 rows, int32 cols) {
  Rng rng(100 * rows + cols);
  Matrix<double> matrix(rows, cols);
  for (double &value : matrix.Elements()) value = rng.Gauss();
  return matrix;
}

Matrix<double> operator*(const Matrix<double> &a, const Matrix<double> &b) {
  Matrix<double> product(a.NumRows(), b.NumCols());
  for (int32 r = 0; r < a.NumRows(); ++r)
    for (int32 c = 0; c < b.NumCols(); ++c)
      for (int32 k = 0; k < a.NumCols(); ++k)
        product(r, c) += a(r, k) * b(k, c);
  return product;
}

Matrix<double> Diagonal(const Vector<double> &values) {
  Matrix<double> matrix(values.Dim(), values.Dim());
  for (int32 i = 0; i < values.Dim(); ++i) matrix(i, i) = values(i);
  return matrix;
}

void ExpectClose(const Matrix<double> &a, const Matrix<double> &b,
                 double tolerance = 1e-9) {
  ASSERT_EQ(a.NumRows(), b.NumRows());
  ASSERT_EQ(a.NumCols(), b.NumCols());
  for (size_t i = 0; i < a.Elements().size; ++i)
    ASSERT_NEAR(a.Data()[i], b.Data()[i], tolerance);
}

TEST(LinearAlgebraTest, GemmHonoursTransposesAndStrides) {
  const Matrix<double> a = Random(3, 5), b = Random(5, 4);
  for (const auto trans_a : {kNoTrans, kTrans}) {
    for (const auto trans_b : {kNoTrans, kTrans}) {
      const Matrix<float> left((trans_a == kTrans ? a.Transposed() : a).View());
      const Matrix<float> right(
          (trans_b == kTrans ? b.Transposed() : b).View());
      Matrix<float> wide(Random(3, 9).View());
      const MatrixView<float> c = wide.View().ColRange(2, 4);
      Matrix<double> expected(c);
      expected.Scale(0.5);
      expected.AddMat(2, a * b);
      Gemm(2.0f, left, trans_a, right, trans_b, 0.5f, c);
      ExpectClose(Matrix<double>(c), expected, 1e-5);
    }
  }
}

TEST(LinearAlgebraTest, GemvWithBetaZeroIgnoresNan) {
  const Matrix<double> a = Random(3, 5), x = Random(1, 3);
  Matrix<double> y(1, 5);
  y(0, 1) = NAN;
  Gemv(1.0, a, kTrans, x.Row(0), 0.0, y.Row(0));
  ExpectClose(y, x * a);
}

TEST(LinearAlgebraTest, EigenvectorsRebuildTheMatrix) {
  const Matrix<double> symmetric = Random(7, 9) * Random(7, 9).Transposed();
  const auto [values, vectors] = SymmetricEigensystem(symmetric);
  EXPECT_TRUE(std::is_sorted(values.View().begin(), values.View().end(),
                             std::greater<>()));
  ExpectClose(vectors.Transposed() * Diagonal(values) * vectors, symmetric);
}

TEST(LinearAlgebraTest, SvdRebuildsWideAndTallMatrices) {
  for (const Matrix<double> &matrix : {Random(3, 6), Random(6, 3)}) {
    const auto [u, values, vt] = SingularValueDecomposition(matrix);
    ExpectClose(u * Diagonal(values) * vt, matrix);
  }
}

TEST(LinearAlgebraTest, CholeskyAndInverse) {
  const Matrix<double> square = Random(5, 5),
                       positive = square * square.Transposed();
  Matrix<double> lower = positive, inverse = square;
  ASSERT_TRUE(Cholesky(&lower));
  EXPECT_EQ(lower(0, 4), 0);
  ExpectClose(lower * lower.Transposed(), positive);
  ASSERT_TRUE(Invert(&inverse));
  ExpectClose(inverse * positive, square.Transposed());
}

TEST(LinearAlgebraTest, ReportsWhatCannotBeFactored) {
  Matrix<double> zeros(2, 2);
  EXPECT_FALSE(Invert(&zeros));
  EXPECT_FALSE(Cholesky(&zeros));
  zeros(0, 0) = NAN;
  KALDI_EXPECT_ERROR(SymmetricEigensystem(zeros), "nan");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
