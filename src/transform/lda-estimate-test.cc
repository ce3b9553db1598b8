#include "transform/lda-estimate.h"

#include <gtest/gtest.h>

#include <cmath>

#include "matrix/linear-algebra.h"
#include "testing/front-end-samples.h"
#include "testing/nnet-text.h"

namespace kaldi {
inline namespace cortado {

namespace {

TEST(LdaTest, FindsAndScalesTheDirectionThatTellsClassesApart) {
  constexpr int32 kRows = 20000;
  Rng rng(1);
  Matrix<float> rows = RandomFrames(kRows, 3, 5, &rng);
  std::vector<LdaEstimate::Membership> memberships;
  for (int32 r = 0; r < kRows; ++r) {
    rows(r, 0) *= 10;
    rows(r, 1) += r % 2 == 0 ? 2 : -2;
    memberships.push_back({r, r % 2, 1});
  }
  LdaEstimate half(2, 3), stats;
  half.Accumulate(rows, memberships);
  for (const bool binary : {false, true})
    stats.Add(nnet3::Deserialized<LdaEstimate>(nnet3::Serialized(half, binary),
                                               binary));
  EXPECT_EQ(stats.TotalCount(), 2 * kRows);

  // Between the classes the variance is 4, and within them 1.
  const Matrix<float> transform = stats.FeatureTransform({2, 0.25f});
  ASSERT_EQ(transform.NumRows(), 2);
  EXPECT_NEAR(std::abs(transform(0, 1)), std::sqrt(4.25 / 5), 0.02);
  EXPECT_NEAR(transform(0, 0), 0, 0.01);
  EXPECT_NEAR(std::hypot(10 * transform(1, 0), transform(1, 2)), 0.5, 0.02);
  const std::vector<float> mean = {50, 5, 5, 1};
  EXPECT_NEAR(Dot(transform.Row(0), Span<const float>(mean)), 0, 0.03);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
