#include <gtest/gtest.h>

#include <sstream>

#include "gmm/gaussians.h"
#include "gmm/ubm-training.h"

namespace kaldi {
inline namespace cortado {

namespace {

// A quarter of the frames around -4 with deviation 0.5, the rest around 3
// with 1.
Matrix<float> TwoClusters(Rng *rng) {
  Matrix<float> frames(4000, 3);
  for (int32 t = 0; t < frames.NumRows(); ++t)
    for (float &value : frames.Row(t))
      value = t % 4 == 0 ? -4 + rng->Gauss() / 2 : 3 + rng->Gauss();
  return frames;
}

DiagGmm Train(const Matrix<float> &frames, int32 num_gauss, int32 num_threads) {
  UbmOptions options;
  options.num_gauss = num_gauss;
  options.num_gauss_init = 1;
  options.num_threads = num_threads;
  Rng rng(1);
  return TrainUbm(options, frames, &rng);
}

TEST(GmmTrainingTest, FindsTheMixtureThatMadeTheFrames) {
  Rng rng(2);
  std::vector<Gaussian> found = GaussiansOf(Train(TwoClusters(&rng), 2, 1));
  ASSERT_EQ(found.size(), 2u);
  if (found[0].weight > found[1].weight) std::swap(found[0], found[1]);
  EXPECT_NEAR(found[0].weight, 0.25, 1e-3);
  for (int32 d = 0; d < 3; ++d) {
    EXPECT_NEAR(found[0].mean(d), -4, 0.1);
    EXPECT_NEAR(found[0].variance(d), 0.25, 0.05);
    EXPECT_NEAR(found[1].mean(d), 3, 0.1);
    EXPECT_NEAR(found[1].variance(d), 1, 0.1);
  }
}

TEST(GmmTrainingTest, ThreadsDoNotChangeTheModel) {
  Rng rng(3);
  const Matrix<float> frames = TwoClusters(&rng);
  std::ostringstream one, three;
  Train(frames, 6, 1).Write(one, true);
  Train(frames, 6, 3).Write(three, true);
  EXPECT_EQ(one.str(), three.str());
}

TEST(GmmTrainingTest, EachUpdateGainsAtLeastWhatItPromises) {
  Rng rng(4);
  const Matrix<float> frames = TwoClusters(&rng);
  DiagGmm gmm = MixtureOf({GaussianOfFrames(frames, 0.01)});
  SplitGaussians(4, 0.3f, &rng, &gmm);
  double promised = -1e30;
  for (int32 iteration = 0; iteration < 8; ++iteration) {
    GmmStats stats(gmm.NumGauss(), gmm.Dim());
    const double total = AccumulateFrames(gmm, frames, {}, nullptr, &stats);
    EXPECT_GT(total, promised - 0.1);
    const double gain = stats.Update({}, kGmmAll, &gmm);
    EXPECT_GT(gain, 0);
    promised = total + gain;
  }
}

TEST(GmmTrainingTest, MergingAllKeepsTheMeanAndVariance) {
  Rng rng(5);
  const Matrix<float> frames = TwoClusters(&rng);
  DiagGmm gmm = Train(frames, 5, 1);
  MergeGaussians(1, &gmm);
  const Gaussian merged = GaussiansOf(gmm).at(0),
                 whole = GaussianOfFrames(frames, 0);
  for (int32 d = 0; d < 3; ++d) {
    EXPECT_NEAR(merged.mean(d), whole.mean(d), 1e-3);
    EXPECT_NEAR(merged.variance(d), whole.variance(d), 1e-2);
  }
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
