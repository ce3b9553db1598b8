#include "cudamatrix/lstm.h"

#include <gtest/gtest.h>

#include "cudamatrix/device-matrix.h"
#include "testing/front-end-samples.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {

namespace {

using LstmTest = OnEachDevice;

TEST_P(LstmTest, DerivativesAreClippedAndDroppedAtBoundaries) {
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
  const DeviceBuffer<float> factors(stream(), 6, "test");
  const DeviceBuffer<int32> device_times(stream(), times, "test");
  LimitDerivatives(stream(), {0.5f, 15, 5, 20, 1}, device_times.Data(), 3, from,
                   factors.Data(), to);
  EXPECT_LT(LargestGap(ToHost(stream(), to), expected), 1e-4);
}

KALDI_TEST_ON_EACH_DEVICE(LstmTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi
