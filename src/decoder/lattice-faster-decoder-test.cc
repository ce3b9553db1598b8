#include "decoder/lattice-faster-decoder.h"

#include <gtest/gtest.h>

#include <cmath>

#include "testing/expect-error.h"
#include "testing/front-end-samples.h"
#include "testing/lattice-samples.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kPhones = 3, kStates = 5;

// State s is inside phone s % kPhones + 1. Epsilon arcs lead to later states.
FlatFst RandomGraph(Rng *rng) {
  FlatFst fst;
  fst.start = 0;
  const auto word = [rng] {
    return rng->WithProbability(0.5f) ? rng->Int(1, 3) : 0;
  };
  for (int32 s = 0; s < kStates; ++s) {
    fst.AddState(s == 0 || rng->WithProbability(0.5f) ? 2 * rng->Uniform()
                                                      : kInfiniteCost);
    for (const int32 to : {0, rng->Int(1, kStates - 1)})
      fst.AddArcToLastState(
          {2 * (to % kPhones + 1), word(), 2 * rng->Uniform(), to});
    if (s + 1 < kStates && rng->WithProbability(0.5f))
      fst.AddArcToLastState(
          {0, word(), 2 * rng->Uniform() - 0.5f, rng->Int(s + 1, kStates - 1)});
  }
  return fst;
}

// Every path, with no pruning.
FlatLattice Trellis(const FlatFst &fst, const TransitionModel &model,
                    const Matrix<float> &scores, float scale) {
  RawLattice raw;
  raw.num_states = kStates * (scores.NumRows() + 1);
  for (int32 from = 0; from < raw.num_states; ++from) {
    const int32 t = from / kStates;
    if (t == scores.NumRows() && fst.finals[from % kStates] != kInfiniteCost)
      raw.finals.push_back({from, fst.finals[from % kStates]});
    for (const FlatArc &arc : fst.Arcs(from % kStates)) {
      if (arc.ilabel == 0) {
        raw.arcs.push_back(
            {from, t * kStates + arc.nextstate, 0, arc.olabel, arc.weight, 0});
      } else if (t < scores.NumRows()) {
        raw.arcs.push_back(
            {from, (t + 1) * kStates + arc.nextstate, arc.ilabel, arc.olabel,
             arc.weight,
             -scale * scores(t, model.TransitionIdToPdf(arc.ilabel))});
      }
    }
  }
  return ToFlatLattice(raw);
}

TEST(DecoderTest, FindsEverySentenceWithinTheLatticeBeam) {
  Rng rng(1);
  const TransitionModel model = ChainTransitionModel(kPhones);
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    const FlatFst fst = RandomGraph(&rng);
    const DecodingGraph graph(fst, model);
    LatticeFasterDecoderConfig config;
    config.lattice_beam = 0.5f + 3 * rng.Uniform();
    config.prune_interval = rng.Int(1, 4);
    LatticeFasterDecoder decoder(graph, config);
    const Matrix<float> scores =
        RandomFrames(rng.Int(1, 7), model.NumPdfs(), 0, &rng);
    decoder.InitDecoding();
    for (int32 t = 0; t < scores.NumRows(); ++t)
      decoder.AdvanceDecoding(scores.View().RowRange(t, 1), 0.7f);
    decoder.FinalizeDecoding();

    const FlatLattice trellis = Trellis(fst, model, scores, 0.7f);
    const double best = CostOf(AllPaths(trellis)[0]);
    EXPECT_NEAR(CostOf(SummarizePath(decoder.GetBestPath())), best, 1e-4);
    const auto found = BestPathOfEachSentence(decoder.GetLattice());
    for (const auto &[words, path] : BestPathOfEachSentence(trellis)) {
      if (CostOf(path) > best + config.lattice_beam - 1e-3) continue;
      ASSERT_EQ(found.count(words), 1);
      EXPECT_NEAR(CostOf(found.at(words)), CostOf(path), 5e-3);
    }
  }
}

// The path that starts worse ends better, so only a search that keeps both
// finds it.
TEST(DecoderTest, TheBeamAndTheActiveLimitsDecideWhatSurvives) {
  const TransitionModel model = ChainTransitionModel(kPhones);
  FlatFst fst;
  fst.start = fst.AddState();
  for (const int32 word : {1, 2, 3})
    fst.AddArcToLastState({2, word, 2.0f * static_cast<float>(word), word});
  for (const int32 word : {1, 2, 3}) {
    fst.AddState(word == 3 ? 0 : 20);
    fst.AddArcToLastState({1, 0, 0, word});
  }
  const DecodingGraph graph(fst, model);
  const auto best_word = [&](float beam, int32 max_active, int32 min_active) {
    LatticeFasterDecoderConfig config;
    config.beam = beam;
    config.max_active = max_active;
    config.min_active = min_active;
    LatticeFasterDecoder decoder(graph, config);
    decoder.AdvanceDecoding(Matrix<float>(3, model.NumPdfs()));
    return SummarizePath(decoder.GetBestPath()).words.at(0);
  };
  EXPECT_EQ(best_word(5, 10, 0), 3);
  EXPECT_EQ(best_word(3, 10, 0), 1);
  EXPECT_EQ(best_word(3, 10, 5), 3);
  EXPECT_EQ(best_word(5, 1, 0), 1);
}

TEST(DecoderTest, BoostsActAsIfTheGraphHadLowerCosts) {
  Rng rng(3);
  const TransitionModel model = ChainTransitionModel(kPhones);
  const WordBoosts boosts({{1, 1.5f}, {3, -0.5f}});
  for (int trial = 0; trial < 20; ++trial) {
    FlatFst fst = RandomGraph(&rng);
    const DecodingGraph plain(fst, model);
    for (FlatArc &arc : fst.arcs) arc.weight -= boosts.View().Of(arc.olabel);
    const DecodingGraph lowered(fst, model);
    LatticeFasterDecoderConfig config;
    config.beam = 2;
    config.min_active = 0;
    LatticeFasterDecoder boosted(plain, config), reference(lowered, config);
    boosted.SetBoosts(boosts.View());
    boosted.InitDecoding();
    const Matrix<float> scores = RandomFrames(6, model.NumPdfs(), 0, &rng);
    boosted.AdvanceDecoding(scores);
    reference.AdvanceDecoding(scores);
    const auto found = BestPathOfEachSentence(boosted.GetLattice());
    const auto expected = BestPathOfEachSentence(reference.GetLattice());
    ASSERT_EQ(found.size(), expected.size());
    for (const auto &[words, path] : expected)
      EXPECT_EQ(found.at(words).graph_cost, path.graph_cost);
  }
}

TEST(DecoderTest, TracesTheBestPathsArcsAndCountsItsMemory) {
  Rng rng(4);
  const TransitionModel model = ChainTransitionModel(kPhones);
  const DecodingGraph graph(RandomGraph(&rng), model);
  LatticeFasterDecoder decoder(graph, {});
  const size_t bytes_at_first = decoder.HistoryBytes();
  decoder.AdvanceDecoding(RandomFrames(100, model.NumPdfs(), 0, &rng));
  std::vector<int32> words;
  int32 num_frames = 0;
  decoder.TraceArcsBack(true, [&](uint32 arc, int32 transition_id, int32 word) {
    EXPECT_EQ(graph.GetLabels(arc).word, word);
    if (word != 0) words.insert(words.begin(), word);
    num_frames += transition_id != 0 ? 1 : 0;
    return true;
  });
  EXPECT_EQ(words, SummarizePath(decoder.GetBestPath()).words);
  EXPECT_EQ(num_frames, 100);
  // Each frame has from one link to one for each arc, of 20 bytes.
  EXPECT_GT(decoder.HistoryBytes(), 100 * 20);
  EXPECT_LT(decoder.HistoryBytes(), 100 * 1000);
  decoder.InitDecoding();
  EXPECT_EQ(decoder.HistoryBytes(), bytes_at_first);
}

TEST(DecoderTest, RefusesScoresThatDoNotFit) {
  Rng rng(2);
  const DecodingGraph graph(RandomGraph(&rng), ChainTransitionModel(kPhones));
  LatticeFasterDecoder decoder(graph, {});
  KALDI_EXPECT_ERROR(decoder.AdvanceDecoding(Matrix<float>(1, 5)), "5 columns");
  Matrix<float> scores(1, 2 * kPhones);
  scores(0, 1) = NAN;
  KALDI_EXPECT_ERROR(decoder.AdvanceDecoding(scores), "NaN");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
