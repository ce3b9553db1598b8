#include "lat/lattice-algorithms.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "fstext/flat-fst.h"
#include "lat/kaldi-lattice.h"
#include "lat/lattice-depth.h"
#include "lat/lattice-relabeling.h"
#include "lat/lattice-union.h"
#include "lat/minimize-lattice.h"
#include "lat/oracle-path.h"
#include "testing/expect-error.h"
#include "testing/lattice-samples.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Calls `check` on random sorted lattices that have paths.
template <typename Check>
void ForRandomLattices(Check check) {
  Rng rng(3);
  for (int trial = 0; trial < 100; ++trial) {
    SCOPED_TRACE(trial);
    FlatLattice lattice = ToFlatLattice(RandomRawLattice(&rng));
    const std::vector<PathSummary> paths = AllPaths(lattice);
    TopSortAndTrim(&lattice);
    ASSERT_TRUE(IsTopSorted(lattice));
    ASSERT_EQ(lattice.Empty(), paths.empty());
    if (!paths.empty()) check(lattice, paths);
  }
}

void ExpectSamePath(const PathSummary &actual, const PathSummary &expected) {
  EXPECT_EQ(actual.words, expected.words);
  EXPECT_EQ(actual.alignment, expected.alignment);
  EXPECT_NEAR(actual.graph_cost, expected.graph_cost, 1e-4);
  EXPECT_NEAR(actual.acoustic_cost, expected.acoustic_cost, 1e-4);
}

template <typename Read, typename Written>
Read ThroughFile(const Written &lattice, bool binary) {
  std::stringstream file;
  ObjectFormat<Written>::Write(file, binary, lattice);
  Read result;
  ObjectFormat<Read>::Read(file, &result);
  return result;
}

TEST(LatticeTest, EveryFormKeepsThePaths) {
  ForRandomLattices(
      [](const FlatLattice &lattice, const std::vector<PathSummary> &paths) {
        for (const bool binary : {false, true}) {
          for (const FlatLattice &copy :
               {ThroughFile<FlatLattice>(lattice, binary),
                ThroughFile<FlatLattice>(ToRawLattice(lattice), binary),
                ToFlatLattice(ThroughFile<CompactLattice>(
                    ThroughFile<Lattice>(ToCompactLattice(lattice), binary),
                    binary))}) {
            const std::vector<PathSummary> copied = AllPaths(copy);
            ASSERT_EQ(copied.size(), paths.size());
            ExpectSamePath(copied.front(), paths.front());
            ExpectSamePath(copied.back(), paths.back());
          }
        }
      });
}

TEST(LatticeTest, EveryTruncationOfABinaryLatticeIsAnError) {
  Rng rng(4);
  std::ostringstream whole;
  ObjectFormat<FlatLattice>::Write(whole, true,
                                   ToFlatLattice(RandomRawLattice(&rng)));
  const std::string bytes = whole.str();
  for (size_t size = 0; size < bytes.size(); ++size) {
    std::istringstream file(bytes.substr(0, size));
    FlatLattice lattice;
    KALDI_EXPECT_ERROR(ObjectFormat<FlatLattice>::Read(file, &lattice),
                       "truncated");
  }
}

template <typename T>
T FromText(const std::string &text) {
  std::istringstream file(text);
  T object;
  ObjectFormat<T>::Read(file, &object);
  return object;
}

TEST(LatticeTest, AStateNumberInTextTakesNoMemory) {
  const auto lattice = FromText<FlatLattice>(
      "\n5000 9000000 7 1,2,3\n9000000 40 8\n40 0.5,0,\n\n");
  EXPECT_EQ(lattice.NumStates(), 3);
  const std::vector<PathSummary> paths = AllPaths(lattice);
  ASSERT_EQ(paths.size(), 1u);
  EXPECT_EQ(paths[0].words, (std::vector<int32>{7, 8}));
  EXPECT_EQ(paths[0].graph_cost, 1.5);

  const auto fst = FromText<FlatFst>("\n9000000 3 1 2\n3\n\n");
  EXPECT_EQ(fst.finals, (std::vector<float>{0, kInfiniteCost}));
  EXPECT_EQ(fst.start, 1);
  EXPECT_EQ(fst.arcs.at(0).nextstate, 0);

  EXPECT_EQ(FromText<FlatLattice>("\n0 900 7\n900\n\n").NumStates(), 901);
  KALDI_EXPECT_ERROR(FromText<FlatLattice>("\n0 9000000 7\n"),
                     "before state 9000000");
  KALDI_EXPECT_ERROR(FromText<FlatLattice>("\n2000000000\n\n"), "out of range");
}

TEST(LatticeTest, BestPathsComeInOrder) {
  ForRandomLattices(
      [](const FlatLattice &lattice, const std::vector<PathSummary> &paths) {
        ExpectSamePath(SummarizePath(BestPath(lattice)), paths[0]);
        const std::vector<FlatLattice> best = BestPaths(lattice, 7);
        ASSERT_EQ(best.size(), std::min<size_t>(7, paths.size()));
        for (size_t i = 0; i < best.size(); ++i)
          ExpectSamePath(SummarizePath(best[i]), paths[i]);
      });
}

TEST(LatticeTest, PruningKeepsWhatIsWithinTheBeam) {
  ForRandomLattices(
      [](FlatLattice lattice, const std::vector<PathSummary> &paths) {
        PruneLattice(1.5f, &lattice);
        const std::vector<PathSummary> kept = AllPaths(lattice);
        for (size_t i = 0;
             i < paths.size() && CostOf(paths[i]) < CostOf(paths[0]) + 1.5; ++i)
          ExpectSamePath(kept.at(i), paths[i]);
        PruneLattice(1e-5f, &lattice);
        EXPECT_EQ(AllPaths(lattice).size(), 1);
      });
}

TEST(LatticeTest, PosteriorsAreSumsOverPaths) {
  ForRandomLattices([](const FlatLattice &lattice,
                       const std::vector<PathSummary> &paths) {
    const LatticePosteriors result = ComputePosteriors(lattice);
    std::vector<std::map<int32, double>> expected(paths[0].alignment.size());
    double total = 0;
    for (const PathSummary &path : paths) {
      total += std::exp(-CostOf(path));
      for (size_t t = 0; t < expected.size(); ++t)
        expected[t][path.alignment[t]] += std::exp(-CostOf(path));
    }
    EXPECT_NEAR(result.log_likelihood, std::log(total), 1e-4);
    ASSERT_EQ(result.transition_ids.size(), expected.size());
    for (size_t t = 0; t < expected.size(); ++t) {
      EXPECT_EQ(result.transition_ids[t].size(), expected[t].size());
      for (const auto &[id, posterior] : result.transition_ids[t])
        EXPECT_NEAR(posterior, expected[t][id] / total, 1e-4);
    }
  });
}

TEST(LatticeTest, PushingKeepsThePaths) {
  ForRandomLattices(
      [](FlatLattice lattice, const std::vector<PathSummary> &paths) {
        PushLattice({}, &lattice);
        const std::vector<PathSummary> pushed = AllPaths(lattice);
        ASSERT_EQ(pushed.size(), paths.size());
        for (size_t i = 0; i < paths.size(); ++i)
          ExpectSamePath(pushed[i], paths[i]);
        const std::vector<double> costs = BackwardCosts(lattice);
        for (size_t s = 1; s < costs.size(); ++s)
          EXPECT_NEAR(costs[s], 0, 1e-4);
      });
}

TEST(LatticeTest, ALimitOnDepthKeepsTheBestPath) {
  ForRandomLattices(
      [](FlatLattice lattice, const std::vector<PathSummary> &paths) {
        LimitDepth(2, &lattice);
        for (const int32 depth : FrameDepths(lattice)) EXPECT_LE(depth, 2);
        ExpectSamePath(AllPaths(lattice).at(0), paths[0]);
      });
}

TEST(LatticeTest, AUnionHasThePartsProbabilities) {
  ForRandomLattices(
      [](const FlatLattice &lattice, const std::vector<PathSummary> &paths) {
        std::vector<FlatLattice> parts{lattice, {}, BestPath(lattice)};
        for (FlatLattice &part : parts) NormalizeLattice(0.25, &part);
        const std::vector<PathSummary> joined = AllPaths(LatticeUnion(parts));
        EXPECT_EQ(joined.size(), paths.size() + 1);
        double total = 0;
        for (const PathSummary &path : joined) total += std::exp(-CostOf(path));
        EXPECT_NEAR(total, 0.5, 1e-4);
      });
}

TEST(LatticeTest, ComposingWithItsBestPathDoublesThat) {
  ForRandomLattices(
      [](const FlatLattice &lattice, const std::vector<PathSummary> &paths) {
        PathSummary doubled = paths[0];
        doubled.graph_cost *= 2;
        doubled.acoustic_cost *= 2;
        const auto sentences = BestPathOfEachSentence(
            ComposeLattices(lattice, ProjectOnWords(BestPath(lattice))));
        ASSERT_EQ(sentences.size(), 1U);
        ExpectSamePath(sentences.begin()->second, doubled);
      });
}

TEST(LatticeTest, TheOracleIsTheCheapestPathOfAClosestSentence) {
  const auto spell = [](const std::vector<int32> &words) {
    std::vector<std::string> spelled;
    for (const int32 word : words)
      if (word != 3) spelled.push_back(std::to_string(word));
    return spelled;
  };
  const std::vector<int32> transcript{2, 3, 1, 4, 1};
  const auto errors = [&](const PathSummary &path) {
    return CountEdits(spell(transcript), spell(path.words)).Total();
  };
  ForRandomLattices([&](const FlatLattice &lattice,
                        const std::vector<PathSummary> &paths) {
    const PathSummary *closest = paths.data();
    for (const PathSummary &path : paths)
      if (errors(path) < errors(*closest)) closest = &path;
    const OraclePath oracle(lattice, transcript, IntegerSet({3}));
    const PathSummary found = SummarizePath(oracle.path);
    EXPECT_EQ(oracle.edits.Total(), errors(*closest));
    EXPECT_EQ(errors(found), errors(*closest));
    ExpectSamePath(
        found,
        *std::find_if(paths.begin(), paths.end(), [&](const PathSummary &path) {
          return spell(path.words) == spell(oracle.words);
        }));
  });
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
