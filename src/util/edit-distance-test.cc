#include "util/edit-distance.h"

#include <gtest/gtest.h>

#include "base/random.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

// As "insertions deletions substitutions".
std::string Edits(const char *reference, const char *hypothesis) {
  const EditCounts counts = CountEdits(Split(reference), Split(hypothesis));
  return std::to_string(counts.insertions) + " " +
         std::to_string(counts.deletions) + " " +
         std::to_string(counts.substitutions);
}

TEST(EditDistanceTest, CountsEachKind) {
  EXPECT_EQ(Edits("a b c", "a b c"), "0 0 0");
  EXPECT_EQ(Edits("", "a b"), "2 0 0");
  EXPECT_EQ(Edits("a b", ""), "0 2 0");
  EXPECT_EQ(Edits("k i t t e n", "s i t t i n g"), "1 0 2");
}

TEST(EditDistanceTest, AlignmentsKeepBothSidesAndHaveTheFewestEdits) {
  Rng rng(1);
  for (int32 trial = 0; trial < 200; ++trial) {
    std::vector<std::string> given[2], kept[2];
    for (auto &words : given)
      for (int32 n = rng.Int(0, 8); n > 0; --n)
        words.push_back(std::to_string(rng.Int(0, 3)));
    int64 edits = 0;
    for (const auto &[said, heard] : AlignWords(given[0], given[1])) {
      edits += said != heard;
      if (!said.empty()) kept[0].push_back(said);
      if (!heard.empty()) kept[1].push_back(heard);
    }
    EXPECT_EQ(kept[0], given[0]);
    EXPECT_EQ(kept[1], given[1]);
    EXPECT_EQ(edits, CountEdits(given[0], given[1]).Total());
  }
}

TEST(EditDistanceTest, TiesAvoidSubstitutions) {
  EXPECT_EQ(Edits("a b", "b a"), "1 1 0");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
