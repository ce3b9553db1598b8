// CuMatrix and CuVector, against loops over host matrices.

#include "cudamatrix/cu-matrix.h"

#include <algorithm>
#include <sstream>

#include "testing/expect-error.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {

namespace {

// These classes follow the selected GPU rather than a stream.
class CuMatrixTest : public OnEachDevice {
 protected:
  void SetUp() override {
    if (GetParam() == DeviceKind::kCpu)
      CuDevice::Instantiate().Shutdown(CuDevice::kKeepContext);
    OnEachDevice::SetUp();
  }
};

template <typename Real>
Matrix<Real> Random(int32 rows, int32 cols) {
  Matrix<Real> matrix(rows, cols);
  matrix.SetRandn();
  return matrix;
}

template <typename Real, typename Formula>
void ExpectElements(const CuMatrixBase<Real> &actual, Formula formula) {
  const Matrix<Real> host(actual);
  for (int32 r = 0; r < host.NumRows(); ++r)
    for (int32 c = 0; c < host.NumCols(); ++c)
      ASSERT_NEAR(host(r, c), formula(r, c), 1e-4) << r << ", " << c;
}

template <typename Real>
void CheckProducts(int32 rows, int32 depth, int32 cols) {
  const Matrix<Real> a = Random<Real>(rows, depth),
                     b = Random<Real>(depth, cols),
                     start = Random<Real>(rows, cols);
  const auto product = [&](int32 r, int32 c) {
    double sum = 0;
    for (int32 k = 0; k < depth; ++k) sum += a(r, k) * b(k, c);
    return sum;
  };
  for (const auto trans_a : {kNoTrans, kTrans})
    for (const auto trans_b : {kNoTrans, kTrans}) {
      CuMatrix<Real> result(start);
      result.AddMatMat(2, CuMatrix<Real>(a, trans_a), trans_a,
                       CuMatrix<Real>(b, trans_b), trans_b, 0.5);
      ExpectElements(result, [&](int32 r, int32 c) {
        return 2 * product(r, c) + start(r, c) / 2;
      });
    }
  const CuMatrix<Real> left(a), right(b);
  CuVector<Real> row(cols), column_sums(depth), row_sums(rows);
  row.AddMatVec(1, right, kTrans, left.Row(0), 0);
  EXPECT_NEAR(row(cols - 1), product(0, cols - 1), 1e-4);
  column_sums.AddRowSumMat(1, left);
  row_sums.AddColSumMat(1, left);
  EXPECT_NEAR(column_sums.Sum(), a.Sum(), 1e-3);
  EXPECT_NEAR(row_sums(0), left.Row(0).Sum(), 1e-4);
}

TEST_P(CuMatrixTest, Multiplies) {
  for (const auto &[rows, depth, cols] :
       {std::tuple(1, 1, 1), {5, 1, 3}, {1, 7, 2}, {33, 18, 21}}) {
    CheckProducts<float>(rows, depth, cols);
    CheckProducts<double>(rows, depth, cols);
  }
}

template <typename Real>
void CheckElementwise() {
  const Matrix<Real> a = Random<Real>(130, 70), b = Random<Real>(70, 130);
  const CuMatrix<Real> other(b);
  const CuMatrix<Real> turned(other, kTrans);
  CuMatrix<Real> m(a);
  m.AddMat(2, other, kTrans);
  m.MulElements(turned);
  m.AddVecToRows(3, turned.Row(1), 0.5);
  m.MulRowsVec(other.Row(2));
  const auto so_far = [&](int32 r, int32 c) {
    return ((a(r, c) + 2 * b(c, r)) * b(c, r) / 2 + 3 * b(c, 1)) * b(2, r);
  };
  ExpectElements(m, so_far);
  CuMatrix<Real> quotient(turned);
  quotient.MulColsVec(turned.Row(0));
  quotient.DivElements(turned);
  ExpectElements(quotient, [&](int32, int32 c) { return b(c, 0); });
  m.ApplyFloor(0.5);
  m.ApplyCeiling(2);
  m.ApplyPow(2);
  m.ApplyLog();
  m.Scale(0.5);
  m.ApplyExp();
  m.Add(1);
  m.Tanh(m);
  m.Sigmoid(m);
  ExpectElements(m, [&](int32 r, int32 c) {
    return 1 / (1 + std::exp(-std::tanh(
                        1 + std::clamp<double>(so_far(r, c), 0.5, 2))));
  });

  double squares = 0;
  for (const Real value : b.Elements()) squares += value * value;
  EXPECT_NEAR(TraceMatMat(other, turned), squares, 0.01);
  EXPECT_NEAR(other.FrobeniusNorm(), std::sqrt(squares), 1e-3);
  EXPECT_EQ(other.Max(),
            *std::max_element(b.Elements().begin(), b.Elements().end()));
  EXPECT_EQ(other.Min(),
            *std::min_element(b.Elements().begin(), b.Elements().end()));
}

TEST_P(CuMatrixTest, MapsAndReducesElements) {
  CheckElementwise<float>();
  CheckElementwise<double>();
}

TEST_P(CuMatrixTest, PartsShareMemoryAndResizingCanKeepIt) {
  CuMatrix<float> m(3, 5);
  m.Range(1, 2, 1, 3).Set(2);
  m(1, 1) += 1;
  m.Row(2).Range(3, 2).Add(10);
  m.Resize(4, 4, kCopyData);
  std::stringstream text;
  text << m;
  CuMatrix<float> copy;
  copy.Read(text, false);
  const float expected[4][4] = {
      {0, 0, 0, 0}, {0, 3, 2, 2}, {0, 2, 2, 12}, {0, 0, 0, 0}};
  ExpectElements(copy, [&](int32 r, int32 c) { return expected[r][c]; });
  EXPECT_TRUE(copy.ApproxEqual(m));
  copy.Transpose();
  EXPECT_FALSE(copy.ApproxEqual(m));
  EXPECT_EQ(VecVec(m.Row(1), m.Row(2)), 34);
  EXPECT_EQ(CuMatrix<float>(2, 5, kUndefined, kStrideEqualNumCols).Stride(), 5);
  EXPECT_EQ(CuVector<float>(CuVector<float>()).Sum(), 0);
  KALDI_EXPECT_ERROR(m.AddMat(1, CuMatrix<float>(4, 3)), "do not match");
  KALDI_EXPECT_ERROR(m.AddMat(1, m, kTrans), "overlaps");
}

KALDI_TEST_ON_EACH_DEVICE(CuMatrixTest);

using CuMatrixShutdownTest = OnEachDevice;

TEST_P(CuMatrixShutdownTest, OneThatOutlivesItsGpuIsRefused) {
  CuDevice &device = CuDevice::Instantiate();
  for (const auto fate : {CuDevice::kKeepContext, CuDevice::kResetContext}) {
    CuMatrix<float> old(8, 8), product(8, 8);
    old.Set(1);
    product.AddMatMat(1, old, kNoTrans, old, kNoTrans, 0);
    EXPECT_EQ(product.Sum(), 512);
    device.Shutdown(fate);
    const CuMatrix<float> on_host(8, 8);
    device.SelectGpuId("yes");
    KALDI_EXPECT_ERROR(old.Sum(), "after its GPU was shut down");
    KALDI_EXPECT_ERROR(CuMatrix<float>(8, 8).AddMat(1, on_host),
                       "before the GPU was selected");
  }
}

KALDI_TEST_ON_GPU(CuMatrixShutdownTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi
