#include "lat/determinize-lattice.h"

#include <gtest/gtest.h>

#include "lat/lattice-algorithms.h"
#include "testing/expect-error.h"
#include "testing/lattice-samples.h"

namespace kaldi {
inline namespace cortado {

namespace {

TEST(DeterminizeTest, KeepsTheBestPathOfEverySentenceWithinTheBeam) {
  Rng rng(1);
  for (const bool minimize : {false, true}) {
    LatticeDeterminizer determinizer({1e-5f, 1000000, minimize});
    for (int trial = 0; trial < 400; ++trial) {
      SCOPED_TRACE(trial);
      const RawLattice raw = RandomRawLattice(&rng);
      const float beam = trial % 4 == 0 ? kInfiniteCost : 5 * rng.Uniform();
      FlatLattice result;
      ASSERT_EQ(determinizer.Determinize(raw, beam, &result), beam);
      ASSERT_TRUE(IsTopSorted(result));
      const std::vector<PathSummary> all = AllPaths(ToFlatLattice(raw));
      const auto expected = BestPathOfEachSentence(ToFlatLattice(raw)),
                 actual = BestPathOfEachSentence(result);
      ASSERT_EQ(actual.size(), AllPaths(result).size());
      for (const auto &entry : actual)
        ASSERT_EQ(expected.count(entry.first), 1);
      for (const auto &[words, path] : expected) {
        if (CostOf(path) > CostOf(all[0]) + beam - 1e-4) continue;
        ASSERT_EQ(actual.count(words), 1);
        EXPECT_NEAR(actual.at(words).graph_cost, path.graph_cost, 1e-3);
        EXPECT_NEAR(actual.at(words).acoustic_cost, path.acoustic_cost, 1e-3);
        EXPECT_EQ(actual.at(words).alignment, path.alignment);
      }
      const size_t num_arcs = result.arcs.size();
      PruneLattice(beam + 1e-3f, &result);
      if (!minimize) {
        EXPECT_EQ(result.arcs.size(), num_arcs);
      }
    }
  }
}

// Two rails with the same words and unrelated costs: every sentence has its own
// subset.
TEST(DeterminizeTest, NarrowsTheBeamWhenMemoryRunsOut) {
  constexpr int32 kLength = 24;
  Rng rng(2);
  RawLattice raw;
  raw.num_states = 2 * kLength + 3;
  for (const int32 rail : {1, 2}) {
    raw.arcs.push_back({0, rail, 0, 0, 0, 0});
    for (int32 t = 0; t < kLength; ++t) {
      for (const int32 word : {1, 2})
        raw.arcs.push_back(
            {2 * t + rail, 2 * t + 2 + rail, rail, word, rng.Uniform(), 0});
    }
    raw.finals.push_back({2 * kLength + rail, 0});
  }
  FlatLattice result, sorted = ToFlatLattice(raw);
  EXPECT_LT(LatticeDeterminizer({1e-3f, 100000}).Determinize(raw, 20, &result),
            20);
  TopSortAndTrim(&sorted);
  EXPECT_EQ(SummarizePath(BestPath(result)).words,
            SummarizePath(BestPath(sorted)).words);
}

TEST(DeterminizeTest, RefusesACycle) {
  const RawLattice raw{
      2, 0, {{0, 1, 1, 1, 0, 0}, {1, 0, 1, 0, 0, 0}}, {{1, 0}}};
  FlatLattice result;
  KALDI_EXPECT_ERROR(LatticeDeterminizer().Determinize(raw, 5, &result),
                     "cycle");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
