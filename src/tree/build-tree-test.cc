#include "tree/build-tree.h"

#include <gtest/gtest.h>

#include <sstream>

#include "base/random.h"
#include "testing/expect-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Phones 1 and 2 sound alike, as do 3 and 4. Only phone 1 depends on its
// context: on whether 3 or 4 comes before it.
TreeStats FourPhones() {
  Rng rng(1);
  TreeStats stats;
  for (int32 n = 0; n < 20000; ++n) {
    const int32 left = rng.Int(0, 4), phone = rng.Int(1, 4),
                right = rng.Int(0, 4);
    const std::vector<float> frame = {
        rng.Gauss() + (phone > 2 ? 20.0f : 0.0f),
        rng.Gauss() + (phone == 1 && left > 2 ? 3.0f : 0.0f)};
    const EventType event = {{kPdfClass, 0}, {0, left}, {1, phone}, {2, right}};
    stats.by_event.try_emplace(event, 2, 0.01).first->second.Accumulate(frame);
  }
  return stats;
}

ContextDependency Build(const std::vector<TreeRoot> &roots,
                        BuildTreeOptions options = {}, int32 num_threads = 1) {
  const TreeStats stats = FourPhones();
  const PhoneSets sets =
      ClusterPhones(stats, {{1}, {2}, {3}, {4}}, 1, IntegerSet({0}));
  options.round_num_leaves = false;
  return BuildTree(options, roots, {{1, 1}, {2, 1}, {3, 1}, {4, 1}},
                   Questions(sets, 3, 1), stats, num_threads);
}

int32 Pdf(const ContextDependency &tree, const std::vector<int32> &window) {
  int32 pdf = -1;
  EXPECT_TRUE(tree.Compute(window, 0, &pdf));
  return pdf;
}

TEST(BuildTreeTest, SplitsOnlyWhereTheContextMatters) {
  std::stringstream file;
  Build({{{1}, true, true}, {{2}, true, true}, {{3, 4}, true, true}})
      .Write(file, true);
  ContextDependency tree;
  tree.Read(file, true);
  EXPECT_EQ(tree.NumPdfs(), 4);
  EXPECT_EQ(Pdf(tree, {3, 1, 2}), Pdf(tree, {4, 1, 0}));
  EXPECT_EQ(Pdf(tree, {0, 1, 2}), Pdf(tree, {2, 1, 4}));
  EXPECT_NE(Pdf(tree, {3, 1, 2}), Pdf(tree, {2, 1, 2}));
  EXPECT_EQ(Pdf(tree, {1, 3, 1}), Pdf(tree, {2, 4, 3}));
}

TEST(BuildTreeTest, ThreadsDoNotChangeTheTree) {
  BuildTreeOptions options;
  options.min_gain = options.cluster_thresh = 0;
  for (const int32 max_leaves : {3, 11, 40}) {
    options.max_leaves = max_leaves;
    const auto written = [&](int32 num_threads) {
      const ContextDependency tree = Build(
          {{{1, 2}, true, true}, {{3, 4}, true, true}}, options, num_threads);
      EXPECT_EQ(tree.NumPdfs(), max_leaves);
      std::ostringstream file;
      tree.Write(file, false);
      return file.str();
    };
    EXPECT_EQ(written(3), written(1));
  }
}

TEST(BuildTreeTest, ARootThatMayNotSplitStaysWhole) {
  EXPECT_EQ(Build({{{1}, true, false}, {{2, 3, 4}, true, true}}).NumPdfs(), 3);
}

TEST(BuildTreeTest, RefusesRootsThatLackAPhone) {
  KALDI_EXPECT_ERROR(Build({{{1, 2, 4}, true, true}}), "3");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
