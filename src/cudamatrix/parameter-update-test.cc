#include "cudamatrix/parameter-update.h"

#include <gtest/gtest.h>

#include <cmath>

#include "cudamatrix/device-matrix.h"
#include "matrix/linear-algebra.h"
#include "testing/front-end-samples.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Two groups, of one page and of four; all elements of a group are equal.
class UpdateTest : public OnEachDevice {
 protected:
  struct Result {
    float weights[2], changes[2], norm;
    std::vector<int32> limit_counts;
  };
  Result Apply(float decay, float first_limit, const UpdateStep &step,
               float change = 0.25f) const {
    const DeviceMatrix weights(stream(), 5, kParameterPage, "test"),
        changes(stream(), 5, kParameterPage, "test"),
        norm(stream(), 1, 1, "test");
    Fill(stream(), 1.0f, weights);
    Fill(stream(), change, changes);
    const ParameterUpdater updater(stream(),
                                   {{0, 1, decay, first_limit}, {1, 4, 0, 0}});
    updater.Apply(step, weights.View().data, changes.View().data,
                  norm.View().data);
    const Matrix<float> w = ToHost(stream(), weights),
                        c = ToHost(stream(), changes);
    return {{w(0, 9), w(4, 1023)},
            {c(0, 9), c(4, 1023)},
            ToHost(stream(), norm)(0, 0),
            updater.LimitCountsToHost()};
  }
};

TEST_P(UpdateTest, AddsDecayAndKeepsMomentum) {
  const Result result = Apply(-0.05f, 0, {2, 0.75f, 1, 0, 0.25f});
  EXPECT_FLOAT_EQ(result.weights[0], 1 + 0.75f * 0.15f);
  EXPECT_FLOAT_EQ(result.weights[1], 1 + 0.75f * 0.25f);
  EXPECT_FLOAT_EQ(result.changes[1], 0.25f * 0.25f);
}

TEST_P(UpdateTest, LimitsEachGroupAndThenTheWhole) {
  // The groups' changes have norms 8 and 16.
  const Result result = Apply(0, 2, {1, 1, 1, 4, 0});
  const float norm = std::hypot(2.0f, 16.0f);
  EXPECT_NEAR(result.norm, norm, 1e-4);
  EXPECT_NEAR(result.weights[0], 1 + 0.25f * (2.0f / 8) * (4 / norm), 1e-6);
  EXPECT_NEAR(result.weights[1], 1 + 0.25f * (4 / norm), 1e-6);
  EXPECT_EQ(result.limit_counts, (std::vector<int32>{1, 0, 1}));
}

TEST_P(UpdateTest, AChangeThatIsNotFiniteLeavesTheWeights) {
  const Result result = Apply(0, 2, {1, 1, 1, 4, 0}, NAN);
  EXPECT_FALSE(std::isfinite(result.norm));
  EXPECT_EQ(result.weights[0], 1);
  EXPECT_EQ(result.weights[1], 1);
}

TEST_P(UpdateTest, SemiOrthogonalStepsConverge) {
  Rng rng(2);
  Blas blas(stream(), MatmulPrecision::kFloat32);
  for (const float scale : {1.5f, -1.0f}) {
    for (const auto &[rows, cols] : {std::pair{6, 50}, std::pair{50, 6}}) {
      Matrix<float> start = RandomFrames(rows, cols, 0, &rng);
      start.Scale(0.15f);
      const DeviceMatrix matrix(stream(), start, "test");
      const DeviceBuffer<float> scratch(
          stream(), SemiOrthogonalScratchSize(rows, cols), "test");
      for (int i = 0; i < 30; ++i)
        StepTowardsSemiOrthogonal(&blas, scale, matrix, scratch.Data());
      const Vector<double> values =
          SingularValueDecomposition(
              Matrix<double>(ToHost(stream(), matrix).View()))
              .values;
      EXPECT_NEAR(values(0), values(5), 1e-4);
      EXPECT_NEAR(values(0), scale > 0 ? scale : 0.15 * std::sqrt(50),
                  scale > 0 ? 1e-4 : 0.2);
    }
  }
}

KALDI_TEST_ON_EACH_DEVICE(UpdateTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi
