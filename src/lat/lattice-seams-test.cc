#include "lat/lattice-seams.h"

#include <gtest/gtest.h>

#include "lat/determinize-lattice.h"
#include "lat/lattice-algorithms.h"
#include "testing/lattice-samples.h"

namespace kaldi {
inline namespace cortado {

namespace {

TEST(LatticeSeamsTest, SeamsFollowTheBestPathAndKnowItsRivals) {
  // Frames 0 and 1 have a rival that is 2 worse; frame 2 has none.
  RawLattice lattice{7,
                     0,
                     {{0, 1, 11, 0, 1, 0},
                      {0, 2, 12, 6, 1, 1},
                      {1, 3, 13, 0, 0, 0},
                      {2, 4, 14, 0, 1, 0},
                      {3, 5, 0, 7, 0, 0},
                      {4, 5, 0, 0, 0, 0},
                      {5, 6, 15, 0, 3, 0}},
                     {{6, 0.5f}}};
  const std::vector<uint32> graph_states = {100, 101, 102, 103, 104, 105, 106};
  std::vector<std::tuple<int32, uint32, int32, float, int32>> found;
  for (const Seam &seam : FindSeams(lattice, graph_states))
    found.emplace_back(seam.state, seam.graph_state, seam.transition_id,
                       seam.margin, seam.frames_from_word);
  EXPECT_EQ(found, (decltype(found){{1, 101, 11, 2, 2},
                                    {3, 103, 13, 2, 1},
                                    {6, 106, 15, kInfiniteCost, 0}}));

  CropLattice(1, 5, &lattice);
  FlatLattice cropped;
  LatticeDeterminizer().Determinize(lattice, 10, &cropped);
  ASSERT_EQ(AllPaths(cropped).size(), 1u);
  EXPECT_EQ(AllPaths(cropped)[0].words, std::vector<int32>{7});
  EXPECT_EQ(AllPaths(cropped)[0].alignment, std::vector<int32>{13});
}

TEST(LatticeSeamsTest, TheCutGoesWhereStatesMeetOrElseFarFromWords) {
  std::vector<Seam> earlier(24, {0, 1, 5, 1, 0}), later(30, {0, 2, 6, 9, 9});
  const auto choice = [&] { return ChooseSeam(earlier, later); };
  EXPECT_EQ(choice(), 12);
  for (int32 t = 7; t < 12; ++t) later[t].transition_id = 5;
  earlier[8].frames_from_word = 4;
  earlier[16].frames_from_word = 8;
  EXPECT_EQ(choice(), 8);
  later[15].graph_state = later[17].graph_state = 1;
  earlier[17].margin = 3;
  EXPECT_EQ(choice(), 17);
  // Too near the edges.
  earlier[2] = later[2];
  earlier[22] = later[22];
  EXPECT_EQ(choice(), 17);
}

TEST(LatticeSeamsTest, ConcatenationHasEveryPathOfEachPartInTurn) {
  using Path = std::tuple<std::vector<int32>, std::vector<int32>, int64>;
  const auto facts = [](const std::vector<PathSummary> &paths) {
    std::vector<Path> all;
    for (const PathSummary &path : paths)
      all.emplace_back(path.words, path.alignment, std::llround(CostOf(path)));
    std::sort(all.begin(), all.end());
    return all;
  };
  int32 num_tried = 0;
  for (uint64 seed = 0; seed < 60; ++seed) {
    Rng rng(seed);
    std::vector<FlatLattice> parts(rng.Int(1, 3));
    std::vector<PathSummary> expected(1);
    for (FlatLattice &part : parts) {
      RawLattice raw = RandomRawLattice(&rng);
      // Whole costs add up exactly, and some parts have paths without words.
      for (RawLattice::Arc &arc : raw.arcs)
        arc = {arc.from,
               arc.to,
               arc.transition_id,
               rng.WithProbability(0.5f) ? arc.word : 0,
               std::round(arc.graph_cost),
               std::round(arc.acoustic_cost)};
      for (RawLattice::Final &final : raw.finals) final = {final.state, 1};
      LatticeDeterminizer().Determinize(raw, 2, &part);
      std::vector<PathSummary> longer;
      for (const PathSummary &tail : AllPaths(part)) {
        for (PathSummary path : expected) {
          path.words.insert(path.words.end(), tail.words.begin(),
                            tail.words.end());
          path.alignment.insert(path.alignment.end(), tail.alignment.begin(),
                                tail.alignment.end());
          path.graph_cost += CostOf(tail);
          longer.push_back(path);
        }
      }
      expected = longer;
    }
    num_tried += expected.size() > 1 && parts.size() > 1;
    ASSERT_EQ(facts(AllPaths(ConcatenateLattices(parts))), facts(expected))
        << seed;
  }
  EXPECT_GT(num_tried, 10);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
