// Each operation must keep what every input and output pair costs.

#include <gtest/gtest.h>

#include <map>

#include "base/random.h"
#include "fstext/compose-context.h"
#include "fstext/compose.h"
#include "fstext/determinize-star.h"
#include "fstext/fst-builder.h"
#include "fstext/minimize-encoded.h"
#include "fstext/push-special.h"
#include "fstext/remove-epsilons.h"
#include "testing/expect-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Labels = std::vector<int32>;
using Relation = std::map<std::pair<Labels, Labels>, double>;
constexpr int32 kTrials = 200;

// Without cycles. Costs are multiples of 1/8, which rounding leaves alone.
FlatFst RandomFst(Rng *rng) {
  const int32 last = rng->Int(2, 6);
  FstBuilder builder(last + 1);
  builder.SetFinal(last, 0.25f);
  for (int32 s = 0; s < last; ++s) {
    if (rng->WithProbability(0.2f)) builder.SetFinal(s, 1);
    for (int32 n = rng->Int(1, 3); n > 0; --n)
      builder.AddArc(
          s, {rng->Int(0, 2), rng->Int(0, 2),
              static_cast<float>(rng->Int(0, 8)) / 8, rng->Int(s + 1, last)});
  }
  return builder.Build(0);
}

void AddPath(Semiring semiring, const std::pair<Labels, Labels> &labels,
             double cost, Relation *relation) {
  const auto [entry, is_new] = relation->emplace(labels, cost);
  if (!is_new) entry->second = AddCosts(semiring, entry->second, cost);
}

Relation RelationOf(const FlatFst &fst, Semiring semiring) {
  struct Path {
    int32 state;
    std::pair<Labels, Labels> labels;
    double cost;
  };
  Relation relation;
  std::vector<Path> open;
  if (fst.start != kNoState) open.push_back({fst.start, {}, 0});
  while (!open.empty()) {
    const Path path = open.back();
    open.pop_back();
    if (fst.finals[path.state] != kInfiniteCost)
      AddPath(semiring, path.labels, path.cost + fst.finals[path.state],
              &relation);
    for (const FlatArc &arc : fst.Arcs(path.state)) {
      open.push_back({arc.nextstate, path.labels, path.cost + arc.weight});
      if (arc.ilabel != 0) open.back().labels.first.push_back(arc.ilabel);
      if (arc.olabel != 0) open.back().labels.second.push_back(arc.olabel);
    }
  }
  return relation;
}

void ExpectSame(const Relation &actual, const Relation &expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (const auto &[labels, cost] : expected) {
    ASSERT_EQ(actual.count(labels), 1u);
    EXPECT_NEAR(actual.at(labels), cost, 0.01);
  }
}

// Returns the edited transducers, for further checks.
std::vector<FlatFst> ExpectKept(Semiring semiring,
                                const std::function<void(FlatFst *)> &edit) {
  Rng rng(1);
  std::vector<FlatFst> results;
  for (int32 trial = 0; trial < kTrials; ++trial) {
    SCOPED_TRACE(trial);
    FlatFst fst = RandomFst(&rng);
    Connect(&fst);
    const Relation before = RelationOf(fst, semiring);
    edit(&fst);
    ExpectSame(RelationOf(fst, semiring), before);
    results.push_back(fst);
  }
  return results;
}

TEST(FstOperationsTest, RemovingEpsilonsLeavesNone) {
  for (const FlatFst &fst : ExpectKept(Semiring::kTropical, RemoveEpsilons))
    for (const FlatArc &arc : fst.arcs)
      EXPECT_TRUE(arc.ilabel != 0 || arc.olabel != 0);
}

TEST(FstOperationsTest, LocalRemovalOnlyShrinks) {
  size_t saved = 0;
  ExpectKept(Semiring::kTropical, [&](FlatFst *fst) {
    const size_t before = fst->arcs.size();
    RemoveEpsilonsLocally(fst);
    ASSERT_LE(fst->arcs.size(), before);
    saved += before - fst->arcs.size();
  });
  EXPECT_GT(saved, 0u);
}

TEST(FstOperationsTest, MinimizationMergesTwoCopies) {
  Rng rng(3);
  for (int32 trial = 0; trial < kTrials; ++trial) {
    SCOPED_TRACE(trial);
    const FlatFst one = RandomFst(&rng);
    const int32 size = one.NumStates();
    FstBuilder builder(2 * size + 1);
    for (const int32 first : {0, size}) {
      builder.AddArc(2 * size, {first + 1, 0, 0, first});
      for (int32 s = 0; s < size; ++s) {
        builder.SetFinal(first + s, one.finals[s]);
        for (FlatArc arc : one.Arcs(s)) {
          arc.nextstate += first;
          builder.AddArc(first + s, arc);
        }
      }
    }
    FlatFst both = builder.Build(2 * size);
    const Relation before = RelationOf(both, Semiring::kTropical);
    MinimizeEncoded(&both);
    ExpectSame(RelationOf(both, Semiring::kTropical), before);
    EXPECT_LE(both.NumStates(), size + 1);
  }
}

TEST(FstOperationsTest, PushingEvensTheStateTotals) {
  for (const FlatFst &fst :
       ExpectKept(Semiring::kLog, [](FlatFst *fst) { PushSpecial(fst); })) {
    const auto [least, greatest] = RangeOfStateTotals(fst, Semiring::kLog);
    EXPECT_NEAR(least, greatest, 0.01);
  }
}

TEST(FstOperationsTest, DeterminizationLeavesOneArcForEachLabel) {
  Rng rng(2);
  for (int32 trial = 0; trial < kTrials; ++trial) {
    SCOPED_TRACE(trial);
    const Semiring semiring = trial % 2 ? Semiring::kLog : Semiring::kTropical;
    FlatFst fst = RandomFst(&rng);
    Project(Side::kInput, &fst);
    FlatFst result = DeterminizeStar(fst, {semiring});
    ExpectSame(RelationOf(result, semiring), RelationOf(fst, semiring));
    SortArcs(Side::kInput, &result);
    for (int32 s = 0; s < result.NumStates(); ++s)
      for (const int32 label : {0, 1, 2})
        EXPECT_LE(ArcsWithLabel(result.Arcs(s), Side::kInput, label).size,
                  label == 0 ? 0u : 1u);
  }
}

TEST(FstOperationsTest, DeterminizationDelaysOutputsAndRefusesHomophones) {
  FstBuilder builder(4);
  builder.SetFinal(3, 0);
  builder.AddArc(0, {1, 7, 0, 1});
  builder.AddArc(0, {1, 8, 1, 2});
  builder.AddArc(1, {2, 9, 0, 3});
  builder.AddArc(2, {3, 0, 0, 3});
  ExpectSame(RelationOf(DeterminizeStar(builder.Build(0)), Semiring::kLog),
             {{{{1, 2}, {7, 9}}, 0}, {{{1, 3}, {8}}, 1}});
  builder.AddArc(2, {2, 0, 0, 3});
  EXPECT_THROW(DeterminizeStar(builder.Build(0)), KaldiFatalError);
}

// In the log semiring, a path that was counted twice would show.
TEST(FstOperationsTest, CompositionHasEachPairOfPathsOnce) {
  Rng rng(3);
  for (int32 trial = 0; trial < kTrials; ++trial) {
    SCOPED_TRACE(trial);
    const FlatFst left = RandomFst(&rng), right = RandomFst(&rng);
    Relation expected;
    for (const auto &[first, first_cost] : RelationOf(left, Semiring::kLog))
      for (const auto &[second, second_cost] :
           RelationOf(right, Semiring::kLog))
        if (first.second == second.first)
          AddPath(Semiring::kLog, {first.first, second.second},
                  first_cost + second_cost, &expected);
    ExpectSame(RelationOf(SortAndCompose(left, right), Semiring::kLog),
               expected);
  }
}

TEST(FstOperationsTest, ContextGivesEachPhoneItsNeighbours) {
  ContextLabels labels;
  const Relation relation =
      RelationOf(ComposeContext(LinearAcceptor({4, 5, 9, 6}), 3, 1,
                                IntegerSet({9}), &labels),
                 Semiring::kLog);
  ASSERT_EQ(relation.size(), 1u);
  std::vector<Labels> read;
  for (const int32 label : relation.begin()->first.first)
    read.push_back(labels.meanings[label]);
  EXPECT_EQ(read,
            (std::vector<Labels>{{0}, {0, 4, 5}, {-9}, {4, 5, 6}, {5, 6, 0}}));
  EXPECT_EQ(relation.begin()->first.second, (Labels{4, 5, 9, 6}));
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
