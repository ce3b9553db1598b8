#include "cudamatrix/random-mask.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "cudamatrix/device-matrix.h"
#include "testing/front-end-samples.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {

namespace {

Matrix<float> Draw(const Stream &stream, const RandomMask &spec, uint64 seed) {
  const DeviceBuffer<uint64> device_seed(stream, 1, "test");
  const DeviceMatrix mask(stream, 6000, spec.block_dim, "test");
  StoreSeed(stream, seed, device_seed.Data());
  DrawMask(stream, spec, device_seed.Data(), 40, mask);
  return ToHost(stream, mask);
}

double ShareOfZeros(const Matrix<float> &mask) {
  const Span<const float> values = mask.Elements();
  return static_cast<double>(std::count(values.begin(), values.end(), 0.0f)) /
         static_cast<double>(values.size);
}

using RandomMaskTest = OnEachDevice;

TEST_P(RandomMaskTest, EachKindHasItsDistributionAndFollowsTheSeed) {
  const std::pair<RandomMask, double> cases[] = {
      {{RandomMask::kBinary, 0.3f, 2, 1, 20}, 0.3},
      {{RandomMask::kContinuous, 0.2f, 1, 1, 20}, 0},
      {{RandomMask::kColumnBands, 0.5f, 1, 1, 20}, 0.25},
      {{RandomMask::kStepRuns, 0.2f, 1, 10, 1}, 0.2}};
  for (const auto &[spec, zeros] : cases) {
    SCOPED_TRACE(spec.kind);
    const Matrix<float> mask = Draw(stream(), spec, 1);
    EXPECT_NEAR(ShareOfZeros(mask), zeros, 0.03);
    EXPECT_LT(LargestGap(mask, Draw(Stream(), spec, 1)), 1e-6);
    EXPECT_GT(LargestGap(mask, Draw(stream(), spec, 2)), 0.5);
    const float largest =
        *std::max_element(mask.Elements().begin(), mask.Elements().end());
    EXPECT_NEAR(largest,
                spec.kind == RandomMask::kContinuous ? 1.4f : spec.kept_value,
                1e-3);
  }
}

KALDI_TEST_ON_EACH_DEVICE(RandomMaskTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi
