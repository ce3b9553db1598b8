// The derivatives without repair are tested in nnet3plan/nnet-runner-test.cc.
#include "cudamatrix/gru.h"

#include <gtest/gtest.h>

#include <vector>

#include "cudamatrix/device-matrix.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {

namespace {

using GruTest = OnEachDevice;

TEST_P(GruTest, RepairPullsOnlySaturatedCellsTowardsZero) {
  constexpr int32 kDim = 3;
  // Over ten frames the slopes averaged 0.1, 0.1 and 0.5, and 0.2 is the least.
  const DeviceBuffer<double> stats(
      stream(), std::vector<double>{0, 0, 0, 1, 1, 5, 0, 0, 0, 10, 10, 10},
      "test");
  const GruCells cells{kDim, 0, {stats.Data(), kNumGruStats, kDim}, 0.2f, 0.5f};
  // Each tanh has the slope 1 - 0.8^2 = 0.36, and only they get a derivative.
  const std::vector<float> output = {0.8f, -0.8f, 0.8f, 0, 0, 0},
                           output_deriv = {1, 1, 1, 0, 0, 0};
  const DeviceMatrix feedback_deriv(stream(), 1, kDim, "test");
  const DeviceMatrix input_deriv(stream(), 1, 3 * kDim, "test");
  GruBackward(
      stream(), cells,
      DeviceMatrix(stream(), Matrix<float>(1, 3 * kDim), "test"),
      DeviceMatrix(stream(), {output.data(), 1, 2 * kDim}, "test"),
      DeviceMatrix(stream(), {output_deriv.data(), 1, 2 * kDim}, "test"),
      DeviceMatrix(stream(), 1, kNumGruStats * kDim, "test"), feedback_deriv,
      input_deriv);

  const float derivs[] = {0.36f - 0.5f * 0.8f, 0.36f + 0.5f * 0.8f, 0.36f};
  const double repairs[] = {1, 1, 0};
  const Matrix<float> of_feedback = ToHost(stream(), feedback_deriv),
                      of_input = ToHost(stream(), input_deriv);
  const std::vector<double> totals = stats.ToHost();
  for (int32 c = 0; c < kDim; ++c) {
    EXPECT_NEAR(of_feedback(0, c), derivs[c], 1e-6);
    EXPECT_NEAR(of_input(0, kDim + c), derivs[c], 1e-6);
    EXPECT_EQ(totals[kGruRepairs * kDim + c], repairs[c]);
    EXPECT_EQ(totals[kGruCount * kDim + c], 11);
  }
}

KALDI_TEST_ON_EACH_DEVICE(GruTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi
