#include "aligner/cuts.h"

#include <gtest/gtest.h>

#include "base/random.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kFramesPerWord = 12;

std::vector<int32> RandomWords(int32 count, int32 vocabulary, Rng *rng) {
  std::vector<int32> words(count);
  for (int32 &word : words) word = static_cast<int32>(rng->Bits() % vocabulary);
  return words;
}

// With a fifth of the words misheard.
std::vector<Cut> CutsOf(const std::vector<int32> &written,
                        const std::vector<int32> &said, Rng *rng) {
  std::vector<TimedWord> heard;
  int32 frame = 0;
  for (const int32 word : said) {
    heard.push_back({rng->Bits() % 5 == 0 ? -1 : word, frame, kFramesPerWord});
    frame += kFramesPerWord;
  }
  const std::vector<Cut> cuts = ChooseCuts(written, heard, frame);
  EXPECT_EQ(cuts.back().word, static_cast<int32>(written.size()));
  EXPECT_EQ(cuts.back().frame, frame);
  for (size_t i = 1; i < cuts.size(); ++i) {
    const int64 words = cuts[i].word - cuts[i - 1].word,
                frames = cuts[i].frame - cuts[i - 1].frame;
    EXPECT_GE(std::min(words, frames), 0);
    EXPECT_LE(words * frames, kLargestPieceSize);
  }
  return cuts;
}

TEST(CutsTest, FollowTheTextPastUnwrittenSpeech) {
  Rng rng(1);
  const std::vector<int32> said = RandomWords(9000, 500, &rng);
  std::vector<int32> written = said;
  written.erase(written.begin() + 4000, written.begin() + 7000);
  const std::vector<Cut> cuts = CutsOf(written, said, &rng);
  EXPECT_GT(cuts.size(), 50u);
  for (const Cut cut : cuts)
    EXPECT_EQ(cut.frame,
              (cut.word + (cut.word < 4000 ? 0 : 3000)) * kFramesPerWord);
}

TEST(CutsTest, TellRepetitionsApart) {
  Rng rng(2);
  const std::vector<int32> passage = RandomWords(200, 50, &rng);
  std::vector<int32> said;
  for (int copy = 0; copy < 30; ++copy)
    said.insert(said.end(), passage.begin(), passage.end());
  const std::vector<Cut> cuts = CutsOf(said, said, &rng);
  EXPECT_GT(cuts.size(), 50u);
  for (const Cut cut : cuts) EXPECT_EQ(cut.frame, cut.word * kFramesPerWord);
}

TEST(CutsTest, BoundThePiecesOfUnrelatedTexts) {
  Rng rng(3);
  for (const int32 vocabulary : {2, 100, 1000000000})
    for (const int32 num_written : {1, 30, 3000})
      CutsOf(RandomWords(num_written, vocabulary, &rng),
             RandomWords(5000, vocabulary, &rng), &rng);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
