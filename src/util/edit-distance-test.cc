#include "util/edit-distance.h"

#include <gtest/gtest.h>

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

TEST(EditDistanceTest, TiesAvoidSubstitutions) {
  EXPECT_EQ(Edits("a b", "b a"), "1 1 0");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
