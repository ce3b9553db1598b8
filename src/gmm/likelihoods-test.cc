#include <gtest/gtest.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "base/random.h"
#include "gmm/diag-gmm.h"
#include "gmm/gaussian-selection.h"
#include "gmm/wide-ratios.h"

namespace kaldi {
inline namespace cortado {

namespace {

float RatioOf(float log_ratio) {
  WideFloats x = WideFloats{} + log_ratio;
  Exponentiate(&x);
  return x[kWidth - 1];
}

TEST(LikelihoodsTest, RatiosHaveSinglePrecision) {
  Rng rng(1);
  for (int trial = 0; trial < 100000; ++trial) {
    const float x = kNegligibleLogRatio * rng.Uniform();
    ASSERT_NEAR(RatioOf(x) / std::exp(double{x}), 1, 2 * FLT_EPSILON) << x;
  }
  EXPECT_EQ(RatioOf(0), 1);
  for (const float x : {kNegligibleLogRatio, -200.0f, -FLT_MAX, -INFINITY})
    EXPECT_EQ(RatioOf(x), 0) << x;
  EXPECT_TRUE(std::isnan(RatioOf(NAN)));
}

TEST(LikelihoodsTest, MixturesOfAnySizeSumTheirGaussians) {
  constexpr int32 kDim = 11;
  Rng rng(2);
  for (int32 size = 1; size < 80; ++size) {
    Vector<float> weights(size), frame(kDim);
    Matrix<float> means(size, kDim), variances(size, kDim);
    for (float &value : frame.View()) value = rng.Gauss();
    std::vector<double> densities(size);
    double total = 0;
    for (int32 g = 0; g < size; ++g) {
      // The first Gaussians of a large mixture have no weight.
      densities[g] = weights(g) = g < size - 40 ? 0 : rng.Uniform();
      for (int32 d = 0; d < kDim; ++d) {
        const double mean = means(g, d) = rng.Gauss(),
                     variance = variances(g, d) = 0.5f + rng.Uniform();
        densities[g] *= std::exp(-std::pow(frame(d) - mean, 2) / variance / 2) /
                        std::sqrt(2 * M_PI * variance);
      }
      total += densities[g];
    }
    const DiagGmm gmm(weights, means, variances);
    std::vector<float> posteriors;
    EXPECT_NEAR(gmm.LogLikelihood(frame), std::log(total), 2e-5) << size;
    EXPECT_NEAR(gmm.Posteriors(frame, &posteriors), std::log(total), 2e-5);
    for (int32 g = 0; g < size; ++g)
      EXPECT_NEAR(posteriors[g], densities[g] / total, 2e-5) << size;
  }
}

TEST(LikelihoodsTest, SelectsTheLikeliestAboveTheRatio) {
  std::vector<float> log_likes(70, -9);
  log_likes[69] = 1;
  log_likes[0] = log_likes[32] = 0;
  log_likes[31] = -1;
  log_likes[40] = -INFINITY;
  const auto select = [&](int32 max_count, float log_ratio) {
    std::vector<GaussianPosterior> selected;
    LikeliestGaussians(log_likes, max_count, log_ratio, &selected);
    std::vector<int32> gaussians(selected.size());
    for (size_t i = 0; i < selected.size(); ++i)
      gaussians[i] = selected[i].gaussian;
    return gaussians;
  };
  EXPECT_EQ(select(9, 0), std::vector<int32>({69}));
  EXPECT_EQ(select(9, -2), std::vector<int32>({69, 0, 32}));
  EXPECT_EQ(select(5, -INFINITY), std::vector<int32>({69, 0, 32, 31, 1}));
  EXPECT_EQ(select(99, -INFINITY).size(), 69u);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
