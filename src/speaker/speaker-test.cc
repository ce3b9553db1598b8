#include <gtest/gtest.h>

#include <cmath>

#include "base/random.h"
#include "matrix/linear-algebra.h"
#include "speaker/clustering.h"
#include "speaker/plda-scoring.h"

namespace kaldi {
inline namespace cortado {

namespace {

// W = [1 1; 1 2] and B = [4 0; 0 1], around (5, 0).
Plda EstimatedPlda() {
  Rng rng(1);
  SpeakerAccumulator accumulator;
  for (int speaker = 0; speaker < 4000; ++speaker) {
    const float x = 5 + 2 * rng.Gauss(), y = rng.Gauss();
    for (int i = rng.Int(1, 4); i > 0; --i) {
      const float shared = rng.Gauss();
      accumulator.Add(std::to_string(speaker),
                      std::vector<float>{x + shared, y + shared + rng.Gauss()});
    }
  }
  return EstimatePlda(accumulator.Finish(), 50);
}

TEST(PldaTest, FindsTheCovariancesThatMadeTheVectors) {
  const Plda plda = EstimatedPlda();
  const PldaCovariances found = plda.Covariances();
  const double within[] = {1, 1, 1, 2}, between[] = {4, 0, 0, 1};
  for (int i = 0; i < 4; ++i) {
    EXPECT_NEAR(found.within.Data()[i], within[i], 0.1);
    EXPECT_NEAR(found.between.Data()[i], between[i], 0.25);
  }
  EXPECT_NEAR(plda.mean(0), 5, 0.1);
}

// Less its constant, for a mean of 3 vectors and one more vector.
double LogDensityOfPair(const Plda &plda, const Vector<double> &pair,
                        bool same_speaker) {
  const PldaCovariances of = plda.Covariances();
  Matrix<double> joint(4, 4);
  for (int32 r = 0; r < 4; ++r)
    for (int32 c = 0; c < 4; ++c)
      joint(r, c) = r / 2 == c / 2
                        ? of.between(r % 2, c % 2) +
                              of.within(r % 2, c % 2) / (r < 2 ? 3 : 1)
                    : same_speaker ? of.between(r % 2, c % 2)
                                   : 0;
  EXPECT_TRUE(Invert(&joint));
  Vector<double> product(4);
  Gemv(1.0, joint, kNoTrans, pair, 0.0, product);
  return (LogAbsDeterminant(joint) - Dot(pair, product)) / 2;
}

TEST(PldaTest, ScoresAreRatiosOfJointDensities) {
  const Plda plda = EstimatedPlda();
  const std::vector<float> enrolled = {7, 1}, test = {6, -2};
  Vector<double> pair(4);
  for (int32 d = 0; d < 4; ++d)
    pair(d) = (d < 2 ? enrolled : test)[d % 2] - plda.mean(d % 2);
  EXPECT_NEAR(
      Dot(EnrolmentCoefficients({false}, plda, enrolled, 3),
          TestPowers({false}, plda, test)),
      LogDensityOfPair(plda, pair, true) - LogDensityOfPair(plda, pair, false),
      1e-9);
}

// Looks at all pairs of clusters for each join.
std::vector<int32> ClusterSlowly(const Matrix<float> &costs,
                                 const ClusteringLimits &limits) {
  std::vector<std::vector<int32>> clusters(costs.NumRows());
  for (int32 i = 0; i < costs.NumRows(); ++i) clusters[i] = {i};
  while (static_cast<int32>(clusters.size()) > limits.min_clusters) {
    std::tuple<float, size_t, size_t> best = {INFINITY, 0, 0};
    for (size_t b = 0; b < clusters.size(); ++b) {
      for (size_t a = 0; a < b; ++a) {
        float total = 0;
        for (const int32 i : clusters[a])
          for (const int32 j : clusters[b])
            total += costs(std::min(i, j), std::max(i, j));
        if (clusters[a].size() + clusters[b].size() <=
            std::ceil(limits.max_share * costs.NumRows()))
          best = std::min(
              best, {total / (clusters[a].size() * clusters[b].size()), a, b});
      }
    }
    const auto [cost, a, b] = best;
    if (cost > limits.max_cost || a == b) break;
    clusters[a].insert(clusters[a].end(), clusters[b].begin(),
                       clusters[b].end());
    clusters.push_back(clusters[a]);
    clusters.erase(clusters.begin() + b);
    clusters.erase(clusters.begin() + a);
  }
  std::vector<int32> labels(costs.NumRows());
  for (size_t c = 0; c < clusters.size(); ++c)
    for (const int32 i : clusters[c]) labels[i] = static_cast<int32>(c) + 1;
  return labels;
}

TEST(ClusteringTest, MatchesTheDefinition) {
  Rng rng(3);
  for (int trial = 0; trial < 200; ++trial) {
    const int32 size = rng.Int(0, 25);
    Matrix<float> costs(size, size);
    for (float &cost : costs.Elements()) cost = rng.Int(-4, 4);  // many ties
    const ClusteringLimits limits{static_cast<float>(rng.Int(-2, 4)),
                                  rng.Int(1, 4), trial % 2 ? 1 : rng.Uniform()};
    EXPECT_EQ(ClusterPoints(costs, limits), ClusterSlowly(costs, limits))
        << trial;
  }
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
