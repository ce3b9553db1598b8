#include "cudamatrix/blas.h"

#include <gtest/gtest.h>

#include "cudamatrix/device-matrix.h"
#include "device/cpu-threads.h"
#include "matrix/few-rows-product.h"
#include "testing/front-end-samples.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {

namespace {

using BlasTest = OnEachDevice;

TEST_P(BlasTest, ProductsMatchTheDefinitionInEveryOrientation) {
  Rng rng(1);
  for (int trial = 0; trial < 32; ++trial) {
    // Only large products are shared among threads.
    const CpuThreads threads(3);
    const int32 scale = trial < 16 ? 1 : 10;
    const int32 rows = rng.Int(1, 70 * scale), cols = rng.Int(1, 70 * scale),
                depth = rng.Int(1, 70);
    const bool trans_a = (trial & 1) != 0, trans_b = (trial & 2) != 0,
               reduced = (trial & 4) != 0;
    const Matrix<float> a = RandomFrames(rows, depth, 0, &rng),
                        b = RandomFrames(depth, cols, 0, &rng);
    Matrix<float> c = RandomFrames(rows, cols, 0, &rng);
    const DeviceMatrix device_a(stream(), trans_a ? a.Transposed() : a, "test"),
        device_b(stream(), trans_b ? b.Transposed() : b, "test"),
        device_c(stream(), c, "test");
    Blas(stream(),
         reduced ? MatmulPrecision::kTensorFloat32 : MatmulPrecision::kFloat32)
        .Gemm(0.5f, device_a, trans_a ? kTrans : kNoTrans, device_b,
              trans_b ? kTrans : kNoTrans, 2.0f, device_c);
    c.Scale(2.0f);
    for (int32 r = 0; r < rows; ++r) {
      for (int32 k = 0; k < depth; ++k) {
        for (int32 j = 0; j < cols; ++j) c(r, j) += 0.5f * a(r, k) * b(k, j);
      }
    }
    EXPECT_LT(LargestGap(ToHost(stream(), device_c), c), reduced ? 0.03 : 2e-5)
        << trial;
  }
}

TEST(FewRowsProductTest, MatchesTheDefinitionAtEveryEdgeOfItsTiles) {
  Rng rng(1);
  for (int trial = 0; trial < 200; ++trial) {
    const int32 rows = rng.Int(1, 10), cols = rng.Int(1, 13),
                depth = rng.Int(1, trial % 4 == 0 ? 1200 : 20);
    const Matrix<float> a = RandomFrames(rows, depth + 1, 0, &rng),
                        b = RandomFrames(cols, depth + 2, 0, &rng);
    Matrix<float> c = RandomFrames(rows, cols + 1, 0, &rng), expected = c;
    const auto beta = static_cast<float>(trial % 3);
    for (int32 r = 0; r < rows; ++r) {
      for (int32 j = 0; j < cols; ++j) {
        expected(r, j) *= beta;
        for (int32 k = 0; k < depth; ++k)
          expected(r, j) += 0.5f * a(r, k + 1) * b(j, k);
      }
    }
    if (beta == 0) c(0, 0) = NAN;
    FewRowsProduct(0.5f, a.View().ColRange(1, depth),
                   b.View().ColRange(0, depth), beta,
                   c.View().ColRange(0, cols));
    ASSERT_TRUE(AllFinite(c.Elements()));
    ASSERT_LT(LargestGap(c, expected), 2e-4) << trial;
  }
}

TEST_P(BlasTest, ElementwiseFunctionsKeepToTheirColumns) {
  const DeviceMatrix matrix(stream(), 3, 7, "test"),
      factor(stream(), 1, 1, "test");
  Fill(stream(), 3.0f, factor);
  Fill(stream(), 1.0f, matrix.View().ColRange(1, 2));
  CopyScaled(stream(), 2.0f, matrix.View().ColRange(1, 2),
             matrix.View().ColRange(3, 2));
  AddScaled(stream(), 0.5f, matrix.View().ColRange(1, 2),
            matrix.View().ColRange(4, 2), factor.View().data);
  const Matrix<float> result = ToHost(stream(), matrix);
  EXPECT_EQ(std::vector<float>(result.Row(2).begin(), result.Row(2).end()),
            (std::vector<float>{0, 1, 1, 2, 3.5f, 1.5f, 0}));
}

KALDI_TEST_ON_EACH_DEVICE(BlasTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi
