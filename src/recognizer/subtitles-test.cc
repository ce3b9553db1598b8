#include "recognizer/subtitles.h"

#include <gtest/gtest.h>

#include <random>
#include <sstream>

#include "util/text-utils.h"

namespace kaldi {
namespace {

RecognizedSegment SegmentOf(std::vector<RecognizedWord> words) {
  RecognizedSegment segment;
  segment.words = std::move(words);
  return segment;
}

TEST(SubtitlesTest, CuesEndAtPausesAndWithSegments) {
  const std::vector<RecognizedSegment> segments = {
      SegmentOf({{"good", 0.25, 0.5}, {"day", 0.9, 1.2}, {"sir", 1.7, 2}}),
      SegmentOf({}), SegmentOf({{"yes", 2, 2.5}, {"late", 3599.9996, 3601}}),
      SegmentOf({{"later", 360061, 360062}})};
  EXPECT_EQ(ToSrt(segments),
            "1\n00:00:00,250 --> 00:00:01,200\ngood day\n\n"
            "2\n00:00:01,700 --> 00:00:02,000\nsir\n\n"
            "3\n00:00:02,000 --> 00:00:02,500\nyes\n\n"
            "4\n01:00:00,000 --> 01:00:01,000\nlate\n\n"
            "5\n100:01:01,000 --> 100:01:02,000\nlater\n\n");
  EXPECT_EQ(ToSrt({SegmentOf({})}), "");
  EXPECT_EQ(ToWebVtt({SegmentOf({})}), "WEBVTT\n\n");
}

TEST(SubtitlesTest, WordsAreNeverMarkup) {
  const std::vector<RecognizedSegment> segments = {SegmentOf(
      {{"<unk>", 0, 1}, {"-->", 1, 2}, {"r&b", 2, 3}, {"a\n\nb", 3, 4}})};
  EXPECT_EQ(ToWebVtt(segments),
            "WEBVTT\n\n00:00:00.000 --> 00:00:04.000\n"
            "&lt;unk&gt; --&gt; r&amp;b a??b\n\n");
  EXPECT_EQ(ToSrt(segments),
            "1\n00:00:00,000 --> 00:00:04,000\n"
            "&lt;unk&gt; --&gt; r&b a??b\n\n");
}

TEST(SubtitlesTest, LinesAreMeasuredInCharacters) {
  const std::vector<RecognizedWord> words(5, {"достаточно", 0, 1});
  EXPECT_EQ(Split(ToSrt({SegmentOf(words)}), "\n").back(),
            "достаточно достаточно");
}

int64 Milliseconds(const std::string &timestamp) {
  const std::vector<int32> parts = ParseIntegers(timestamp, ":,", "the time");
  return ((parts[0] * int64{60} + parts[1]) * 60 + parts[2]) * 1000 + parts[3];
}

TEST(SubtitlesTest, AnyTimesGiveShortCuesInOrderWithEveryWord) {
  std::mt19937 random(1);
  constexpr double kSteps[] = {-0.3, 0, 0, 0.0004, 0.1, 0.2, 0.3, 0.4, 1, 9};
  std::vector<RecognizedWord> words;
  std::vector<std::string> said, shown;
  for (double time = -1; words.size() < 3000;) {
    said.emplace_back(1 + random() % 20, 'a' + random() % 26);
    const double start = time += kSteps[random() % 9];
    words.push_back({said.back(), start, time += kSteps[random() % 10]});
  }
  std::istringstream srt(ToSrt({SegmentOf(words)}));
  int64 end = 0, count = 0;
  for (std::string line; std::getline(srt, line);) {
    ASSERT_EQ(line, std::to_string(++count));
    std::getline(srt, line);
    const int64 start = Milliseconds(Split(line)[0]);
    ASSERT_GE(start, end);
    end = Milliseconds(Split(line)[2]);
    ASSERT_GT(end, start);
    ASSERT_LE(end - start, 7000);
    for (int num_lines = 1; std::getline(srt, line) && !line.empty();) {
      ASSERT_LE(num_lines++, 2);
      ASSERT_LE(line.size(), 42U);
      for (const std::string &word : Split(line)) shown.push_back(word);
    }
  }
  EXPECT_EQ(shown, said);
}

}  // namespace
}  // namespace kaldi
