#include "cudamatrix/compute-device.h"

#include <gtest/gtest.h>

namespace kaldi {
inline namespace cortado {

namespace {

TEST(DecodingPrecisionTest, IsHalfUnlessAFlagSaysOtherwise) {
  using Precision = MatmulPrecision;
  EXPECT_EQ(DecodingPrecision({}, {}), Precision::kFloat16);
  EXPECT_EQ(DecodingPrecision(true, {}), Precision::kFloat16);
  EXPECT_EQ(DecodingPrecision(true, true), Precision::kFloat16);
  EXPECT_EQ(DecodingPrecision({}, true), Precision::kTensorFloat32);
  EXPECT_EQ(DecodingPrecision(false, true), Precision::kTensorFloat32);
  EXPECT_EQ(DecodingPrecision({}, false), Precision::kFloat32);
  EXPECT_EQ(DecodingPrecision(false, {}), Precision::kFloat32);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
