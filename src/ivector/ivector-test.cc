#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "ivector/extractor-training.h"
#include "ivector/online-ivector.h"
#include "testing/front-end-samples.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kNumGauss = 3, kFeatDim = 4, kIvectorDim = 3;
constexpr double kPriorOffset = 10;

// Its precisions are the identity.
IvectorExtractor WithRandomProjections(Rng *rng) {
  std::vector<Matrix<double>> projections, precisions;
  Vector<double> weights(kNumGauss);
  for (int32 g = 0; g < kNumGauss; ++g) {
    weights(g) = 1.0 / kNumGauss;
    projections.emplace_back(
        RandomFrames(kFeatDim, kIvectorDim, 0, rng).View());
    Matrix<double> &identity = precisions.emplace_back(kFeatDim, kFeatDim);
    for (int32 i = 0; i < kFeatDim; ++i) identity(i, i) = 1;
  }
  return {weights, projections, precisions, kPriorOffset};
}

double MeanOf(const IvectorExtractor &extractor, int32 g, int32 i,
              const Vector<double> &ivector) {
  double mean = 0;
  for (int32 j = 0; j < kIvectorDim; ++j)
    mean += extractor.Projection(g)(i, j) * ivector(j);
  return mean;
}

// Drawn from the model. Frame t belongs to Gaussian t % kNumGauss.
struct Utterance {
  Utterance(const IvectorExtractor &extractor, int32 num_frames, Rng *rng)
      : ivector(kIvectorDim),
        frames(RandomFrames(num_frames, kFeatDim, 0, rng)) {
    for (double &value : ivector.View()) value = rng->Gauss();
    ivector(0) += kPriorOffset;
    for (int32 t = 0; t < num_frames; ++t)
      for (int32 i = 0; i < kFeatDim; ++i)
        frames(t, i) +=
            static_cast<float>(MeanOf(extractor, t % kNumGauss, i, ivector));
  }

  void AddTo(const IvectorExtractor &extractor, float weight,
             IvectorStats *stats) const {
    std::vector<std::vector<GaussianPosterior>> posteriors(frames.NumRows());
    for (int32 t = 0; t < frames.NumRows(); ++t)
      posteriors[t] = {{t % kNumGauss, weight}};
    stats->Add(extractor, frames, posteriors);
  }

  Vector<double> ivector;
  Matrix<float> frames;
};

Vector<double> Solve(const IvectorStats &stats,
                     const IvectorExtractor &extractor, double max_count = 0) {
  Vector<double> ivector(kIvectorDim);
  ivector(0) = extractor.PriorOffset();
  stats.Refine(extractor.PriorOffset(), max_count, 10 * kIvectorDim, &ivector);
  return ivector;
}

Vector<double> Estimate(const Utterance &utterance,
                        const IvectorExtractor &extractor, float weight = 1,
                        double max_count = 0) {
  IvectorStats stats(kIvectorDim);
  utterance.AddTo(extractor, weight, &stats);
  return Solve(stats, extractor, max_count);
}

// The squared distance of the frames from their means.
double Misfit(const Utterance &utterance, const IvectorExtractor &extractor,
              const Vector<double> &ivector) {
  double sum = 0;
  for (int32 t = 0; t < utterance.frames.NumRows(); ++t)
    for (int32 i = 0; i < kFeatDim; ++i)
      sum += std::pow(
          utterance.frames(t, i) - MeanOf(extractor, t % kNumGauss, i, ivector),
          2);
  return sum;
}

void ExpectNear(const Vector<double> &actual, const Vector<double> &expected,
                double tolerance) {
  ASSERT_EQ(actual.Dim(), expected.Dim());
  for (int32 i = 0; i < actual.Dim(); ++i)
    EXPECT_NEAR(actual(i), expected(i), tolerance);
}

class IvectorTest : public testing::Test {
 protected:
  Rng rng_{3};
  const IvectorExtractor extractor_ = WithRandomProjections(&rng_);
};

TEST_F(IvectorTest, NoStepFromTheEstimateRaisesItsPosterior) {
  const Utterance utterance(extractor_, 7, &rng_);
  const auto cost = [&](const Vector<double> &ivector) {
    double sum = Misfit(utterance, extractor_, ivector);
    for (int32 j = 0; j < kIvectorDim; ++j)
      sum += std::pow(ivector(j) - (j == 0 ? kPriorOffset : 0), 2);
    return sum;
  };
  const Vector<double> best = Estimate(utterance, extractor_);
  for (int32 j = 0; j < kIvectorDim; ++j) {
    for (const double step : {-1e-3, 1e-3}) {
      Vector<double> other = best;
      other(j) += step;
      EXPECT_GT(cost(other), cost(best));
    }
  }
}

TEST_F(IvectorTest, MuchDataGivesTheIvectorThatMadeIt) {
  const Utterance utterance(extractor_, 6000, &rng_);
  ExpectNear(Estimate(utterance, extractor_), utterance.ivector, 0.05);
}

TEST_F(IvectorTest, MaxCountActsAsLessData) {
  const Utterance utterance(extractor_, 40, &rng_);
  ExpectNear(Estimate(utterance, extractor_, 1, /*max_count=*/10),
             Estimate(utterance, extractor_, 0.25f), 1e-5);
}

TEST_F(IvectorTest, NegativeWeightsTakeDataBack) {
  const Utterance kept(extractor_, 9, &rng_), dropped(extractor_, 30, &rng_);
  IvectorStats stats(kIvectorDim);
  dropped.AddTo(extractor_, 1, &stats);
  kept.AddTo(extractor_, 1, &stats);
  dropped.AddTo(extractor_, -1, &stats);
  EXPECT_NEAR(stats.Count(), 9, 1e-9);
  ExpectNear(Solve(stats, extractor_), Estimate(kept, extractor_), 1e-5);
}

TEST_F(IvectorTest, ExtractorSurvivesBothForms) {
  const Utterance utterance(extractor_, 9, &rng_);
  for (const bool binary : {true, false}) {
    std::stringstream file;
    extractor_.Write(file, binary);
    IvectorExtractor copy;
    copy.Read(file, binary);
    ExpectNear(Estimate(utterance, copy), Estimate(utterance, extractor_),
               binary ? 0 : 1e-3);
  }
}

TEST_F(IvectorTest, TrainingFromOtherProjectionsLeavesOnlyTheNoise) {
  constexpr int32 kNumUtterances = 200, kNumFrames = 60;
  Posterior posterior(kNumFrames);
  for (int32 t = 0; t < kNumFrames; ++t) posterior[t] = {{t % kNumGauss, 1.0f}};
  FrameScatters scatters(kNumGauss, kFeatDim);
  std::vector<UtteranceSums> sums(kNumUtterances);
  for (UtteranceSums &one : sums)
    one = scatters.Accumulate(Utterance(extractor_, kNumFrames, &rng_).frames,
                              posterior);

  const Utterance unseen(extractor_, 3000, &rng_);
  const auto variance_left = [&](const IvectorExtractor &extractor) {
    return Misfit(unseen, extractor, Estimate(unseen, extractor)) /
           (unseen.frames.NumRows() * kFeatDim);
  };
  IvectorExtractor trained = WithRandomProjections(&rng_);
  EXPECT_GT(variance_left(trained), 10);
  for (int iteration = 0; iteration < 20; ++iteration) {
    ExtractorStats stats(trained);
    stats.Accumulate(trained, sums, 2);
    stats.AddScatters(trained, scatters, /*keep=*/true);
    trained = stats.Update({}, trained);
  }
  EXPECT_NEAR(variance_left(trained), 1, 0.05);
  for (int32 g = 0; g < kNumGauss; ++g)
    for (int32 i = 0; i < kFeatDim; ++i)
      EXPECT_NEAR(trained.Precision(g)(i, i), 1, 0.1);
}

class OnlineIvectorTest : public testing::Test {
 protected:
  static constexpr int32 kNumFrames = 120;

  // At the last frame.
  Vector<double> InPieces(int32 size) const {
    OnlineIvectorEstimator estimator(info_, {});
    for (int32 first = 0; first < kNumFrames; first += size) {
      const int32 count = std::min(size, kNumFrames - first);
      estimator.AcceptFrames(frames_.View().RowRange(first, count),
                             first + count == kNumFrames);
    }
    EXPECT_EQ(estimator.NumFramesReady(), kNumFrames);
    return Vector<double>(estimator.Ivector(kNumFrames - 1).View());
  }

  Rng rng_{5};
  const Matrix<float> frames_ = RandomFrames(kNumFrames, 6, 2, &rng_);
  const OnlineIvectorExtractionInfo info_ =
      RandomIvectorInfo(frames_, 8, 5, &rng_);
};

TEST_F(OnlineIvectorTest, DoesNotDependOnHowTheFramesAreDivided) {
  for (const int32 size : {1, 7, 64})
    ExpectNear(InPieces(size), InPieces(kNumFrames), 1e-4);
}

TEST_F(OnlineIvectorTest, AllPeriodsAtOnceAreThoseTakenInTurn) {
  const Matrix<float> frames = RandomFrames(777, 6, 2, &rng_);
  for (const int32 step : {info_.ivector_period, 1}) {
    OnlineIvectorEstimator at_once(info_, {}), in_turn(info_, {});
    at_once.AcceptFrames(frames, /*last=*/true);
    in_turn.AcceptFrames(frames, /*last=*/true);
    const Matrix<float> all = at_once.IvectorsAtEach(step);
    ASSERT_EQ(all.NumRows(), 776 / step + 1);
    for (int32 i = 0; i < all.NumRows(); ++i)
      ExpectNear(Vector<double>(all.Row(i)),
                 Vector<double>(in_turn.Ivector(i * step).View()), 1e-4);
    EXPECT_NEAR(at_once.AdaptationState().stats.Count(),
                in_turn.AdaptationState().stats.Count(), 1e-4);
    EXPECT_NEAR(at_once.Diagnostics().ubm_log_like_per_frame,
                in_turn.Diagnostics().ubm_log_like_per_frame, 1e-4);
  }
}

TEST_F(OnlineIvectorTest, FramesCountOnlyByTheirWeights) {
  const auto with_weight = [this](float weight) {
    OnlineIvectorEstimator estimator(info_, {});
    estimator.UseFrameWeights(kNumFrames);
    estimator.AcceptFrames(frames_, /*last=*/true);
    std::vector<FrameWeightChange> changes(kNumFrames);
    for (int32 t = 0; t < kNumFrames; ++t) changes[t] = {t, weight};
    estimator.ChangeFrameWeights(changes);
    return Vector<double>(estimator.Ivector(kNumFrames - 1).View());
  };
  ExpectNear(with_weight(0), Vector<double>(5), 1e-6);
  ExpectNear(with_weight(1), InPieces(kNumFrames), 1e-4);
  EXPECT_GT(std::abs(with_weight(1)(1)), 1e-2);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
