#include "recipe/score-sweep.h"

#include <gtest/gtest.h>

#include "testing/expect-error.h"
#include "testing/scratch-dir.h"

namespace kaldi {
inline namespace cortado {

namespace {

class ScoreSweepTest : public testing::Test {
 protected:
  ScoreSweep Sweep() const {
    return {options_, symbols_, lattices_, dir_.Path("")};
  }

  const ScratchDir dir_;
  const SymbolMap symbols_{
      dir_.Write("words", "<eps> 0\nyes 1\nno 2\n<unk> 3\n")};
  // In a, the acoustics prefer "no" by 9.5 and the graph "yes" by 1. In b, a
  // second word gains 0.7.
  const std::string lattices_ =
      "ark:" + dir_.Write("lattices",
                          "b\n0 1 2 0,0,1\n1 2 3 -0.7,0,\n1\n2\n\n"
                          "a\n0 1 1 0,9.5,1\n0 1 2 1,0,1\n1\n\n");
  ScoreSweepOptions options_;
};

TEST_F(ScoreSweepTest, FindsTheFirstWeightAndPenaltyWithFewestErrors) {
  options_.num_threads = 2;
  ScoreSweep sweep = Sweep();
  sweep.Score("a", {"yes"});
  sweep.Score("b", {"no"});
  ASSERT_EQ(sweep.Settings().size(), 33U);
  for (const ScoreSweep::Setting &setting : sweep.Settings())
    EXPECT_EQ(setting.errors.edits.Total(),
              (setting.weight < 10) + (setting.penalty < 0.7f))
        << setting.name;
  EXPECT_EQ(sweep.Best().name, "wer_10_1.0");
  sweep.WriteBest("ark,t:" + dir_.Path("best"));
  EXPECT_EQ(dir_.Read("best"), "a yes \nb no \n");
}

TEST_F(ScoreSweepTest, IgnoresWordsOnBothSidesAndDeletesWhatHasNoLattice) {
  options_.ignored_words = "<unk> [noise]";
  options_.penalties = "0";
  ScoreSweep sweep = Sweep();
  sweep.Score("b", {"[noise]", "no"});
  sweep.Score("c", {"yes", "yes"});
  const WordErrors &errors = sweep.Best().errors;
  EXPECT_EQ(errors.words, 3);
  EXPECT_EQ(errors.edits.Total(), 2);
  EXPECT_EQ(errors.absent, 1);
}

TEST_F(ScoreSweepTest, RefusesSettingsThatMeanNothing) {
  options_.lowest_weight = 0;
  KALDI_EXPECT_ERROR(Sweep(), "weights from 1");
  options_.penalties = "0,much";
  KALDI_EXPECT_ERROR(Sweep(), "--word-ins-penalty");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
