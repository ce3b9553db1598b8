#include "tree/biphone-tree.h"

#include <gtest/gtest.h>

#include "testing/scratch-dir.h"

namespace kaldi {
inline namespace cortado {

namespace {

TEST(BiphoneTreeTest, RareContextsShareTheirPdfs) {
  const ScratchDir dir;
  BiphoneTreeOptions options;
  options.ci_phones = "1";
  options.counts_rxfilename =
      dir.Write("counts", "2 21\n4 20\n2 2 100\n4 2 99\n");
  const ContextDependency tree =
      BiphoneTree(options, {{1}, {3, 2}, {4}, {5}},
                  {{1, 1}, {2, 1}, {3, 1}, {4, 1}, {5, 1}});
  const auto pdf = [&](int32 left, int32 phone) {
    int32 answer = -1;
    EXPECT_TRUE(tree.Compute({left, phone}, 0, &answer));
    return answer;
  };
  EXPECT_EQ(pdf(2, 1), pdf(4, 1));  // Phone 1 has no context,
  EXPECT_EQ(pdf(1, 2), pdf(0, 2));  // and gives none.
  EXPECT_EQ(pdf(2, 2), pdf(3, 3));
  EXPECT_NE(pdf(2, 2), pdf(4, 2));
  EXPECT_EQ(pdf(4, 2), pdf(5, 2));
  EXPECT_NE(pdf(4, 2), pdf(2, 4));
  EXPECT_EQ(pdf(2, 4), pdf(4, 5));
  EXPECT_EQ(tree.NumPdfs(), 7);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
