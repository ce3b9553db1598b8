#include <gtest/gtest.h>

#include <cmath>
#include <sstream>

#include "hmm/convert-alignment.h"
#include "hmm/posterior.h"
#include "hmm/training-graphs.h"
#include "hmm/transition-counts.h"
#include "testing/expect-error.h"
#include "tree/context-dep.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kNumPhones = 4, kNumStates = 3;

// Each state stays with probability 0.75.
HmmTopology LeftToRight(int32 num_states) {
  std::stringstream text;
  text << "<Topology> <TopologyEntry> <ForPhones> 1 2 3 4 </ForPhones> ";
  for (int32 s = 0; s < num_states; ++s)
    text << "<State> " << s << " <PdfClass> " << s << " <Transition> " << s
         << " 0.75 <Transition> " << s + 1 << " 0.25 </State> ";
  text << "<State> " << num_states << " </State> </TopologyEntry> </Topology> ";
  HmmTopology topology;
  topology.Read(text, /*binary=*/false);
  return topology;
}

// A pdf for each state of each phone, and a second set for a phone after 1.
ContextDependency TreeOfLeftContext(int32 num_states) {
  EventMap pdfs;
  int32 next_pdf = 0;
  const auto add_states = [&] {
    std::vector<int32> leaves(num_states);
    for (int32 &leaf : leaves) leaf = pdfs.AddLeaf(next_pdf++);
    return pdfs.AddTable(kPdfClass, leaves);
  };
  std::vector<int32> by_phone{EventMap::kNoNode};
  for (int32 phone = 1; phone <= kNumPhones; ++phone) {
    const int32 after_one = add_states();
    const int32 otherwise = add_states();
    by_phone.push_back(pdfs.AddSplit(0, {1}, after_one, otherwise));
  }
  pdfs.AddTable(1, by_phone);
  return {2, 1, pdfs};
}

// Each phone is the word of its own number.
FlatFst PhonesAsWords() {
  FlatFst lexicon;
  lexicon.start = lexicon.AddState(0);
  for (int32 phone = 1; phone <= kNumPhones; ++phone)
    lexicon.AddArcToLastState({phone, phone, 0, 0});
  return lexicon;
}

std::vector<int32> PhonesOf(const std::vector<PhoneSegment> &segments) {
  std::vector<int32> phones;
  for (const PhoneSegment &segment : segments) phones.push_back(segment.phone);
  return phones;
}

class HmmTest : public testing::Test {
 protected:
  FlatFst Graph(const std::vector<int32> &phones,
                const TrainingGraphOptions &options = {}) const {
    return TrainingGraphCompiler(model_, tree_, PhonesAsWords(), {}, options)
        .Compile(phones);
  }

  std::vector<int32> RandomPhones() {
    std::vector<int32> phones(rng_.Int(1, 8));
    for (int32 &phone : phones) phone = rng_.Int(1, kNumPhones);
    return phones;
  }

  const ContextDependency tree_ = TreeOfLeftContext(kNumStates);
  TransitionModel model_{tree_, LeftToRight(kNumStates)};
  Rng rng_{7};
};

TEST_F(HmmTest, NumbersEachTransitionOfEachPdfOnce) {
  EXPECT_EQ(model_.NumPdfs(), 2 * kNumPhones * kNumStates);
  EXPECT_EQ(model_.NumTransitionStates(), model_.NumPdfs());
  ASSERT_EQ(model_.NumTransitionIds(), 2 * model_.NumPdfs());
  for (int32 id = 1; id <= model_.NumTransitionIds(); ++id) {
    const int32 state = model_.TransitionIdToTransitionState(id);
    const int32 pdf = model_.TransitionIdToPdf(id);
    const bool stays = model_.IsSelfLoop(id);
    EXPECT_EQ(model_.PairToTransitionId(
                  state, model_.TransitionIdToTransitionIndex(id)),
              id);
    EXPECT_EQ(model_.SelfLoopOf(state) == id, stays);
    EXPECT_EQ(model_.TransitionIdToPhone(id), 1 + pdf / (2 * kNumStates));
    EXPECT_EQ(model_.TransitionIdToHmmState(id), pdf % kNumStates);
    EXPECT_EQ(model_.IsFinal(id), !stays && pdf % kNumStates == kNumStates - 1);
    EXPECT_NEAR(std::exp(model_.GetTransitionLogProb(id)), stays ? 0.75 : 0.25,
                1e-6);
  }
  KALDI_EXPECT_ERROR(model_.TransitionIdToPdf(49), "Transition id 49");
}

TEST_F(HmmTest, ModelSurvivesBothForms) {
  for (const bool binary : {true, false}) {
    std::stringstream first, second;
    model_.Write(first, binary);
    TransitionModel copy;
    copy.Read(first, binary);
    copy.Write(second, binary);
    EXPECT_EQ(second.str(), first.str());
    EXPECT_EQ(copy.TransitionIdToPdfArray(), model_.TransitionIdToPdfArray());
  }
}

TEST_F(HmmTest, UpdateFollowsTheCountsOfStatesThatHaveEnough) {
  // The ids of state s are 2s - 1, which stays, and 2s.
  const Posterior taken = {
      {{1, 6.0f}, {2, 4.0f}}, {{3, 1.0f}, {4, 2.0f}}, {{5, 50.0f}}};
  Vector<double> counts(model_.NumTransitionIds() + 1);
  CountTransitions(model_, taken, &counts);
  EXPECT_EQ(CountsByPdf(model_, counts)(model_.TransitionIdToPdf(1)), 10);
  EXPECT_GT(model_.MleUpdate(counts, /*floor=*/0.01f, /*min_count=*/5), 0);
  const auto probability = [this](int32 id) {
    return std::exp(model_.GetTransitionLogProb(id));
  };
  EXPECT_NEAR(probability(1), 0.6, 1e-6);
  EXPECT_NEAR(probability(3), 0.75, 1e-6);
  EXPECT_NEAR(probability(6), 0.01, 1e-6);
  EXPECT_NEAR(probability(5), 0.99, 1e-4);
}

TEST_F(HmmTest, PathsOfAGraphSpellItsPhonesWithThePdfsOfTheirContexts) {
  for (int trial = 0; trial < 40; ++trial) {
    const std::vector<int32> phones = RandomPhones();
    TrainingGraphOptions options;
    options.reorder = trial % 2 == 0;
    const FlatFst graph = Graph(phones, options);
    const auto fewest = static_cast<int32>(phones.size()) * kNumStates;
    EXPECT_FALSE(AlignEqually(graph, fewest - 1, &rng_));
    const auto alignment = AlignEqually(graph, 3 * fewest, &rng_);
    ASSERT_TRUE(alignment);
    EXPECT_EQ(IsReordered(model_, *alignment), options.reorder);
    std::vector<PhoneSegment> segments;
    ASSERT_TRUE(SplitToPhones(model_, *alignment, &segments));
    ASSERT_EQ(PhonesOf(segments), phones);
    for (size_t i = 0; i < phones.size(); ++i) {
      const bool is_after_one = i > 0 && phones[i - 1] == 1;
      EXPECT_EQ(model_.TransitionIdToPdf((*alignment)[segments[i].first_frame]),
                (2 * (phones[i] - 1) + (is_after_one ? 0 : 1)) * kNumStates);
    }
  }
}

TEST_F(HmmTest, AWordOutsideTheLexiconGivesNoGraph) {
  EXPECT_EQ(Graph({1, kNumPhones + 1}).start, kNoState);
}

TEST_F(HmmTest, AnAlignmentThatEndsWithinAPhoneIsNotWhole) {
  std::vector<int32> alignment =
      *AlignEqually(Graph({2, 3}), 2 * kNumStates, &rng_);
  alignment.pop_back();
  std::vector<PhoneSegment> segments;
  EXPECT_FALSE(SplitToPhones(model_, alignment, &segments));
}

TEST_F(HmmTest, ConversionKeepsThePhonesAndDividesTheirLengths) {
  constexpr int32 kFactor = 3;
  const ContextDependency short_tree = TreeOfLeftContext(1);
  const TransitionModel short_model(short_tree, LeftToRight(1));
  for (int trial = 0; trial < 20; ++trial) {
    const std::vector<int32> phones = RandomPhones();
    const int32 num_frames =
        4 * kNumStates * static_cast<int32>(phones.size()) + rng_.Int(0, 5);
    const std::vector<int32> alignment =
        *AlignEqually(Graph(phones), num_frames, &rng_);
    EXPECT_EQ(
        (AlignmentConverter{model_, model_, tree_}.Convert(alignment, &rng_)),
        alignment);
    const auto converted =
        AlignmentConverter{model_, short_model, short_tree, kFactor}.Convert(
            alignment, &rng_);
    ASSERT_TRUE(converted);
    EXPECT_EQ(static_cast<int32>(converted->size()),
              DivideRoundingUp(num_frames, kFactor));
    std::vector<PhoneSegment> before, after;
    ASSERT_TRUE(SplitToPhones(model_, alignment, &before));
    ASSERT_TRUE(SplitToPhones(short_model, *converted, &after));
    ASSERT_EQ(PhonesOf(after), phones);
    for (size_t i = 0; i < phones.size(); ++i)
      EXPECT_NEAR(after[i].first_frame * kFactor, before[i].first_frame,
                  kFactor - 1);
  }
}

TEST_F(HmmTest, SilenceIsWeightedByEntryOrByFrame) {
  const int32 silence = 1, speech = model_.NumTransitionIds();
  const IntegerSet phones(
      std::vector<int32>{model_.TransitionIdToPhone(silence)});
  const Posterior given = {{{silence, 0.5f}, {speech, 0.5f}},
                           {{silence, 1.0f}}};
  Posterior by_entry = given, by_frame = given;
  WeightSilence(model_, phones, 0, /*whole_frames=*/false, &by_entry);
  EXPECT_EQ(by_entry, (Posterior{{{speech, 0.5f}}, {}}));
  WeightSilence(model_, phones, 0, /*whole_frames=*/true, &by_frame);
  EXPECT_EQ(by_frame, (Posterior{{{silence, 0.25f}, {speech, 0.25f}}, {}}));
}

TEST_F(HmmTest, TransitionsOfOnePdfShareAnEntry) {
  EXPECT_EQ(ConvertPosteriorToPdfs(model_, {{{2, 0.25f}, {1, 0.5f}}}),
            (Posterior{{{model_.TransitionIdToPdf(1), 0.75f}}}));
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
