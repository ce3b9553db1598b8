#include "cudamatrix/derivative-limits.h"

#include <gtest/gtest.h>

#include <cmath>

#include "cudamatrix/device-matrix.h"
#include "testing/front-end-samples.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {

namespace {

using DerivativeLimitsTest = OnEachDevice;

TEST_P(DerivativeLimitsTest, DerivativesAreClippedAndDroppedAtBoundaries) {
  // Two steps of three sequences. Only sequence 1 at time 21 and sequence 2 at
  // time 22 step over their boundaries.
  const std::vector<int32> times = {21, 22};
  const float norms[] = {40, 40, 4, 20, 20, 8},
              limited[] = {15, 0, 2, 10, 10, 4};
  Matrix<float> given(6, 2), expected(6, 2);
  for (int32 r = 0; r < 6; ++r) {
    for (int32 c = 0; c < 2; ++c) {
      given(r, c) = norms[r] * (c == 0 ? 0.6f : -0.8f);
      expected(r, c) = limited[r] * (c == 0 ? 0.6f : -0.8f);
    }
  }
  const DeviceMatrix from(stream(), given, "test"), to(stream(), 6, 2, "test");
  const DeviceMatrix scratch(stream(), 6, kNumLimitCounts, "test");
  const DeviceBuffer<int32> device_times(stream(), times, "test");
  const DeviceBuffer<double> counts(
      stream(), std::vector<double>(kNumLimitCounts), "test");
  const auto limit = [&](bool clips_elements, float zeroing_threshold) {
    LimitDerivatives(
        stream(),
        {counts.Data(), 15, clips_elements, 0.5f, zeroing_threshold, 20, 1},
        device_times.Data(), 3, from, scratch, to);
    return ToHost(stream(), to);
  };
  EXPECT_LT(LargestGap(limit(false, 5), expected), 1e-4);
  EXPECT_EQ(counts.ToHost(), (std::vector<double>{6, 2, 2, 1, 1, 0}));
  const Matrix<float> by_element = limit(true, 0);
  EXPECT_FLOAT_EQ(by_element(1, 0), 12);
  EXPECT_FLOAT_EQ(by_element(1, 1), -15);
}

TEST_P(DerivativeLimitsTest, RepairPullsTheExcessInAndKeepsTheSize) {
  // Half of the rows were clipped, so the pull is 2 * 0.5 times the derivative.
  const std::vector<float> values = {0.5f, -7}, given = {3, 0};
  const DeviceBuffer<double> counts(
      stream(), std::vector<double>{4, 2, 0, 0, 0, 0}, "test");
  const auto repaired = [&](float least_proportion) {
    const DeviceMatrix deriv(stream(), {given.data(), 1, 2}, "test");
    RepairClipped(stream(), {least_proportion, 1, 2}, counts.Data(),
                  DeviceMatrix(stream(), {values.data(), 1, 2}, "test"),
                  DeviceMatrix(stream(), 1, kNumLimitCounts, "test"), deriv);
    return ToHost(stream(), deriv);
  };
  EXPECT_EQ(LargestGap(repaired(0.5f), {given.data(), 1, 2}), 0);
  const Matrix<float> turned = repaired(0.4f);
  EXPECT_NEAR(turned(0, 0), 3 / std::sqrt(2), 1e-5);
  EXPECT_NEAR(turned(0, 1), 3 / std::sqrt(2), 1e-5);
  EXPECT_EQ(counts.ToHost()[kLimitRepairs], 1);
}

KALDI_TEST_ON_EACH_DEVICE(DerivativeLimitsTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi
