#include "lat/timed-words.h"

#include <gtest/gtest.h>

#include "base/random.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Each place has two words, which reach the next place in one arc or in two.
TEST(TimedWordsTest, PiecesGiveWhatTheWholeDoes) {
  Rng rng(1);
  FlatLattice lattice;
  lattice.start = 0;
  const auto weight = [&](size_t frames) {
    const std::vector<int32> ids(frames, 1);
    return lattice.MakeWeight(static_cast<float>(rng.Int(0, 300)) / 100, 0,
                              ids);
  };
  for (int32 place = 0; place < 40; ++place) {
    const int32 state = lattice.AddState();
    lattice.AddArcToLastState({2 * place + 1, state + 2, weight(5)});
    lattice.AddArcToLastState({2 * place + 2, state + 1, weight(4)});
    lattice.AddState();
    lattice.AddArcToLastState({0, state + 2, weight(1)});
  }
  lattice.AddState(weight(0));
  const MinimumBayesRisk whole(lattice);
  const std::vector<SpokenWord> words = SpokenWords(lattice, {}, 7);
  ASSERT_EQ(words.size(), 40u);
  for (size_t i = 0; i < words.size(); ++i) {
    EXPECT_EQ(words[i].word, whole.GetOneBest()[i]);
    EXPECT_NEAR(words[i].confidence, whole.GetOneBestConfidences()[i], 1e-4);
    EXPECT_NEAR(words[i].begin, 5.0 * static_cast<double>(i), 1e-3);
    EXPECT_NEAR(words[i].end, whole.GetOneBestTimes()[i].second, 1e-3);
  }
  EXPECT_TRUE(SpokenWords({}, {}).empty());
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
