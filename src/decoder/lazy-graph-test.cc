#include "decoder/lazy-graph.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <optional>
#include <thread>

#include "decoder/lattice-faster-decoder.h"
#include "fstext/compose.h"
#include "fstext/fst-builder.h"
#include "fstext/fst-edits.h"
#include "fstext/lookahead-writer.h"
#include "fstext/phrase-bigram.h"
#include "fstext/symbol-map.h"
#include "testing/expect-error.h"
#include "testing/front-end-samples.h"
#include "testing/lattice-samples.h"
#include "testing/scratch-dir.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kPhones = 3, kWords = 6, kBackoff = 9, kDisambig = 50;
using Phrases = std::vector<std::vector<int32>>;

// Words 1 to 3 are one phone, and the rest two. Each is output as it ends.
FlatFst SampleHcl() {
  FstBuilder fst;
  const int32 between = fst.AddState(0.0f);
  fst.AddArc(between, {kDisambig, kBackoff, 0.0f, between});
  const auto add_phone = [&](int32 from, int32 phone, int32 word) {
    const int32 inside = fst.AddState();
    fst.AddArc(from, {2 * phone, 0, 0.25f, inside});
    fst.AddArc(inside, {2 * phone - 1, 0, 0.5f, inside});
    fst.AddArc(inside, {kDisambig, word, 0.0f, between});
    return inside;
  };
  for (int32 phone = 1; phone <= kPhones; ++phone)
    add_phone(add_phone(between, phone, phone), phone % kPhones + 1,
              phone + kPhones);
  return fst.Build(between);
}

Phrases RandomPhrases(Rng *rng) {
  Phrases phrases{{1, 2, 3}};
  for (int i = 0; i < 5; ++i)
    phrases.push_back({rng->Int(1, kWords - 1), rng->Int(1, kWords - 1)});
  return phrases;
}

FlatLattice Decode(LatticeFasterDecoder *decoder, const Matrix<float> &scores) {
  decoder->InitDecoding();
  decoder->AdvanceDecoding(scores);
  decoder->FinalizeDecoding();
  return decoder->GetLattice();
}

class LazyGraphTest : public ::testing::Test {
 protected:
  LazyGraphTest() {
    labels_[0] = 0;
    config_.beam = 100;
    config_.lattice_beam = 4;
  }

  LookaheadFst Read() const {
    return {hcl_file_, grammar_file_, disambig_file_};
  }
  // With the inputs that a G.fst has.
  void WriteConstGrammar(FlatFst grammar) {
    for (FlatArc &arc : grammar.arcs)
      arc.ilabel = labels_.at(arc.ilabel != 0 ? arc.ilabel : kBackoff);
    WriteConstFst(grammar, grammar_file_);
  }
  // Returns the phrases in the grammar's own numbers.
  Phrases WriteNgramGrammar(Phrases phrases) {
    for (std::vector<int32> &phrase : phrases)
      for (int32 &word : phrase) word = labels_.at(word);
    WriteNgramFst(PhraseBigram(phrases), {{0, "<eps>"}, {7, "seven"}},
                  grammar_file_);
    return phrases;
  }

  // The reference is composed whole, without lookahead.
  void ExpectSameSentences(const LookaheadFst &lookahead, FlatFst hcl,
                           const FlatFst &grammar) {
    RemoveLabels(Side::kInput, IntegerSet({kDisambig}), &hcl);
    const DecodingGraph whole(SortAndCompose(hcl, grammar), model_);
    LazyGraph lazy(lookahead, model_);
    LatticeFasterDecoder reference(whole, config_), decoder(&lazy, config_);
    const Matrix<float> scores =
        RandomFrames(rng_.Int(1, 7), model_.NumPdfs(), 0, &rng_);
    const auto expected = BestPathOfEachSentence(Decode(&reference, scores));
    const auto found = BestPathOfEachSentence(Decode(&decoder, scores));
    const double best = CostOf(SummarizePath(reference.GetBestPath()));
    ASSERT_FALSE(expected.empty());
    EXPECT_NEAR(CostOf(SummarizePath(decoder.GetBestPath())), best, 0.01);
    for (const auto &[words, path] : expected) {
      if (CostOf(path) > best + config_.lattice_beam - 0.1) continue;
      ASSERT_EQ(found.count(words), 1);
      EXPECT_NEAR(CostOf(found.at(words)), CostOf(path), 0.02);
    }
  }

  // A truncated file is refused. With one bit changed, the file is refused or
  // can be searched.
  void ExpectDamageIsCaught(const std::string &name) {
    const std::string whole = dir_.Read(name);
    const Matrix<float> scores(3, model_.NumPdfs());
    for (size_t i = 0; i < whole.size(); i += rng_.Int(1, 7)) {
      dir_.Write(name, whole.substr(0, i));
      KALDI_EXPECT_ERROR(Read(), name);
      std::string changed = whole;
      changed[i] = static_cast<char>(changed[i] ^ 1 << rng_.Int(0, 7));
      dir_.Write(name, changed);
      try {
        LazyGraph graph(Read(), model_);
        LatticeFasterDecoder(&graph, config_).AdvanceDecoding(scores);
      } catch (const KaldiFatalError &) {
        continue;
      }
    }
  }

  Rng rng_{1};
  const TransitionModel model_ = ChainTransitionModel(kPhones);
  LatticeFasterDecoderConfig config_;
  const ScratchDir dir_;
  const std::string hcl_file_ = dir_.Path("HCLr.fst"),
                    grammar_file_ = dir_.Path("Gr.fst");
  const std::string disambig_file_ =
      dir_.Write("disambig", std::to_string(kDisambig));
  std::map<int32, int32> labels_ = WriteLookaheadHcl(SampleHcl(), hcl_file_);
};

TEST_F(LazyGraphTest, AConstGrammarAndPhrasesGiveTheStaticGraphsSentences) {
  for (int trial = 0; trial < 20; ++trial) {
    SCOPED_TRACE(trial);
    const Phrases phrases = RandomPhrases(&rng_), few{phrases[1], {2}};
    WriteConstGrammar(PhraseBigram(phrases));
    const LookaheadFst fst = Read();
    ExpectSameSentences(fst, SampleHcl(), PhraseBigram(phrases));
    ExpectSameSentences(fst.WithPhrases(few), SampleHcl(), PhraseBigram(few));
    EXPECT_TRUE(fst.HasWord(3));
    EXPECT_FALSE(fst.HasWord(kWords));
  }
  EXPECT_TRUE(SymbolMap::EmbeddedIn(grammar_file_).Empty());
}

#ifdef KALDI_HAVE_FST_NGRAM
TEST_F(LazyGraphTest, AnNgramGrammarGivesTheStaticGraphsSentences) {
  FlatFst hcl = SampleHcl();
  for (FlatArc &arc : hcl.arcs) arc.olabel = labels_.at(arc.olabel);
  for (int trial = 0; trial < 20; ++trial) {
    SCOPED_TRACE(trial);
    const Phrases phrases = WriteNgramGrammar(RandomPhrases(&rng_));
    ExpectSameSentences(Read(), hcl, PhraseBigram(phrases));
  }
  // The last word is in the lexicon only.
  const Phrases other{{labels_.at(kWords), labels_.at(1)}};
  ASSERT_TRUE(Read().HasWord(other[0][0]));
  ExpectSameSentences(Read().WithPhrases(other), hcl, PhraseBigram(other));
  EXPECT_EQ(SymbolMap::EmbeddedIn(grammar_file_).Symbol(7), "seven");
  KALDI_EXPECT_ERROR(ReadFlatFst(grammar_file_), "half of a lookahead graph");
  ExpectDamageIsCaught("Gr.fst");
}
#endif

TEST(PhraseBigramTest, HalfOfEachHistorysProbabilityIsForBackingOff) {
  const FlatFst bigram = PhraseBigram({{1, 2}, {1, 3}, {3}});
  const auto probability = [&](const std::vector<int32> &words) {
    double best = 0;
    const FlatFst paths = SortAndCompose(LinearAcceptor(words), bigram);
    const std::function<void(int32, double)> walk = [&](int32 state,
                                                        double cost) {
      best = std::max(best, std::exp(-cost - paths.finals[state]));
      for (const FlatArc &arc : paths.Arcs(state))
        walk(arc.nextstate, cost + arc.weight);
    };
    walk(paths.start, 0);
    return best;
  };
  EXPECT_NEAR(probability({1, 2}), (0.5 * 2 / 3) * (0.5 / 2) * 0.5, 1e-6);
  // Of the 8 words and ends, one is this word.
  EXPECT_NEAR(probability({2}), 0.5 * (0.5 / 8) * 0.5, 1e-6);
}

TEST_F(LazyGraphTest, DecodersTakeTurnsOnOneGraphAndThreadsEachHaveTheirOwn) {
  WriteConstGrammar(PhraseBigram(RandomPhrases(&rng_)));
  const LookaheadFst fst = Read();
  constexpr int kStreams = 3, kFrames = 30;
  std::vector<Matrix<float>> scores(kStreams);
  std::vector<PathSummary> alone(kStreams);
  std::vector<std::thread> threads;
  for (int i = 0; i < kStreams; ++i) {
    scores[i] = RandomFrames(kFrames, model_.NumPdfs(), 0, &rng_);
    threads.emplace_back([&, i] {
      LazyGraph own(fst, model_);
      LatticeFasterDecoder decoder(&own, config_);
      decoder.AdvanceDecoding(scores[i]);
      alone[i] = SummarizePath(decoder.GetBestPath());
    });
  }
  for (std::thread &thread : threads) thread.join();

  LazyGraph shared(fst, model_);
  const size_t bytes_at_first = shared.Bytes();
  std::array<std::optional<LatticeFasterDecoder>, kStreams> decoders;
  for (auto &decoder : decoders) decoder.emplace(&shared, config_);
  for (int32 t = 0; t < kFrames; ++t)
    for (int i = 0; i < kStreams; ++i)
      decoders[i]->AdvanceDecoding(scores[i].View().RowRange(t, 1));
  for (int i = 0; i < kStreams; ++i) {
    const PathSummary path = SummarizePath(decoders[i]->GetBestPath());
    EXPECT_EQ(path.words, alone[i].words);
    EXPECT_EQ(CostOf(path), CostOf(alone[i]));
  }
  EXPECT_GT(shared.Bytes(), bytes_at_first);
}

TEST_F(LazyGraphTest, AnEpsilonCycleEndsTheSearchWithAnError) {
  for (const float cost : {-1.0f, 0.0f}) {
    FstBuilder grammar(3);
    grammar.AddArc(0, {1, 1, 0.0f, 1});
    grammar.AddArc(1, {0, 0, cost, 2});
    grammar.AddArc(2, {0, 0, 0.0f, 1});
    grammar.SetFinal(2, 0.0f);
    WriteConstGrammar(grammar.Build(0));
    LazyGraph graph(Read(), model_);
    LatticeFasterDecoder decoder(&graph, config_);
    const Matrix<float> scores(3, model_.NumPdfs());
    KALDI_EXPECT_ERROR(decoder.AdvanceDecoding(scores), "cycle");
    decoder.AdvanceDecoding(scores);
    EXPECT_EQ(decoder.GetBestPath().NumStates(), 0);
  }
}

TEST_F(LazyGraphTest, RefusesWrongAndDamagedFiles) {
  WriteConstGrammar(PhraseBigram({{1}}));
  KALDI_EXPECT_ERROR(LazyGraph(Read(), ChainTransitionModel(2)),
                     "only 4 transition ids");
  KALDI_EXPECT_ERROR(LookaheadFst(grammar_file_, grammar_file_, disambig_file_),
                     "'olabel_lookahead' is needed");
  KALDI_EXPECT_ERROR(LookaheadFst(hcl_file_, hcl_file_, disambig_file_),
                     "half of a lookahead graph");
  ExpectDamageIsCaught("HCLr.fst");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
