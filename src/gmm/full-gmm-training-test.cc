#include "gmm/full-gmm-training.h"

#include <gtest/gtest.h>

#include <sstream>

namespace kaldi {
inline namespace cortado {

namespace {

// A quarter of the frames around (-6, -6) with correlation -0.8, the rest
// around (3, 3) with 0.8. All variances are 1.
Matrix<float> TwoSlantedClusters() {
  Rng rng(1);
  Matrix<float> frames(8000, 2);
  for (int32 t = 0; t < frames.NumRows(); ++t) {
    const float centre = t % 4 == 0 ? -6 : 3, shared = rng.Gauss();
    frames(t, 0) = centre + shared;
    frames(t, 1) =
        centre + (t % 4 == 0 ? -0.8f : 0.8f) * shared + 0.6f * rng.Gauss();
  }
  return frames;
}

// Returns the log-likelihood before the update, whose statistics pass through a
// file.
double Train(const FullGmmUpdateOptions &options, FullGmm *gmm,
             double *gain = nullptr) {
  FullGmmStats stats(gmm->weights.Dim(), 2, kGmmAll), stored;
  const double log_likelihood =
      stats.Accumulate(FullGmmScorer(*gmm), TwoSlantedClusters(), {}, nullptr);
  std::stringstream file;
  stats.Write(file, true);
  stored.Read(file, true);
  const double gained = stored.Update(options, kGmmAll, gmm);
  if (gain) *gain = gained;
  return log_likelihood;
}

FullGmm OneGaussian() {
  Vector<float> weight(1);
  Matrix<float> ones(1, 2);
  weight.Set(1);
  ones.Set(1);
  return FullGmm(DiagGmm(weight, ones, ones));
}

FullGmm Trained() {
  FullGmm gmm = OneGaussian();
  Train({}, &gmm);
  Rng rng;
  SplitGaussians(2, 0.5f, &rng, &gmm);
  for (int i = 0; i < 30; ++i) Train({}, &gmm);
  return gmm;
}

TEST(FullGmmTest, FindsTheMixtureThatMadeTheFrames) {
  const FullGmm gmm = Trained();
  for (int32 g = 0; g < 2; ++g) {
    const bool is_light = gmm.means(g, 0) < 0;
    EXPECT_NEAR(gmm.weights(g), is_light ? 0.25 : 0.75, 1e-3);
    EXPECT_NEAR(gmm.means(g, 1), is_light ? -6 : 3, 0.1);
    EXPECT_NEAR(gmm.precisions[g](0, 1), (is_light ? 0.8 : -0.8) / 0.36, 0.2);
    EXPECT_NEAR(DiagonalOf(gmm).InvVars()(g, 1), 1, 0.1);
  }
}

TEST(FullGmmTest, OneGaussianGainsWhatItReports) {
  FullGmm gmm = OneGaussian();
  double gain = 0;
  const double before = Train({}, &gmm, &gain);
  EXPECT_NEAR(Train({}, &gmm) - before, gain, 1e-5 * gain);
}

TEST(FullGmmTest, RemovesAndFloors) {
  FullGmm gmm = Trained();
  FullGmmUpdateOptions options;
  options.min_gaussian_occupancy = 3000;
  options.max_condition = 1;
  Train(options, &gmm);
  ASSERT_EQ(gmm.weights.Dim(), 1);
  EXPECT_DOUBLE_EQ(gmm.weights(0), 1);
  EXPECT_NEAR(gmm.precisions[0](0, 0), 1 / 1.8, 0.03);
  EXPECT_NEAR(gmm.precisions[0](0, 1), 0, 1e-9);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
