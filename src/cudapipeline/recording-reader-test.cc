#include "cudapipeline/recording-reader.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "testing/expect-error.h"
#include "testing/scratch-dir.h"
#include "testing/small-recognizer.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kRate = 22050;
// 660 samples, which is not 30 ms.
constexpr double kFrameSeconds = 660.0 / kRate;

int16 SampleAt(int64 i) { return static_cast<int16>(i % 30011); }

WaveData Ramp(double seconds) {
  std::vector<int16> samples(static_cast<size_t>(seconds * kRate));
  for (size_t i = 0; i < samples.size(); ++i)
    samples[i] = SampleAt(static_cast<int64>(i));
  return {kRate, Span<const int16>(samples)};
}

class RecordingReaderTest : public ::testing::Test {
 protected:
  RecordingReaderTest() {
    options_.num_threads = 3;
    options_.pieces.length = 10;
  }

  std::string File(const std::string &name, double seconds) {
    WriteKaldiObject(Ramp(seconds), scratch_.Path(name), true);
    return scratch_.Path(name);
  }
  std::string Script(const std::string &lines) {
    std::ofstream(scratch_.Path("wav.scp")) << lines;
    return scratch_.Path("wav.scp");
  }
  // Into `read_`, also if it throws.
  void Read(const std::string &rspecifier,
            double frame_seconds = kFrameSeconds) {
    read_.clear();
    RecordingReader reader(options_, rspecifier);
    reader.SetFrameSeconds(frame_seconds);
    while (std::optional<Recording> recording = reader.Queue()->Pop())
      read_.push_back(*recording);
    seconds_ = reader.TotalSeconds();
  }
  std::string Keys() const {
    std::string keys;
    for (const Recording &recording : read_)
      keys += recording.key + (recording.is_repeat ? "'" : "");
    return keys;
  }

  const ScratchDir scratch_;
  RecordingReaderOptions options_;
  std::vector<Recording> read_;
  double seconds_ = 0;
};

TEST_F(RecordingReaderTest,
       EntriesKeepTheirOrderAndTheFirstErrorComesInItsPlace) {
  const std::string path = File("short.wav", 1);
  std::string lines = "a sleep 0.1; cat " + path + " |\n";
  for (char key = 'b'; key <= 'p'; ++key) lines += key + (" " + path + "\n");
  const std::string script =
      Script(lines + "q sleep 0.1; false |\nr absent.wav\ns " + path + "\n");
  KALDI_EXPECT_ERROR(Read("scp:" + script), "Entry q");
  EXPECT_EQ(Keys(), "abcdefghijklmnop");
  Read("scp,p:" + script);
  EXPECT_EQ(Keys(), "abcdefghijklmnops");
  EXPECT_EQ(seconds_, 17);
  KALDI_EXPECT_ERROR(Read("scp:" + Script(lines + "no-file\n")), "Line 17");
  EXPECT_EQ(Keys(), "abcdefghijklmnop");

  options_.file_limit = options_.iterations = 2;
  const std::string unwanted = scratch_.Path("unwanted");
  Read("scp,p:" + Script("a absent.wav\nb " + path + "\nc " + path +
                         "\nd touch " + unwanted + " |\n"));
  EXPECT_EQ(Keys(), "bcb'c'");
  EXPECT_FALSE(std::filesystem::exists(unwanted));
}

TEST_F(RecordingReaderTest, LongRecordingsComeInPiecesOnTheDecodersFrames) {
  const std::string path = File("long.wav", 100),
                    archive = scratch_.Path("long.ark");
  TableWriter<WaveData> writer("ark:" + archive);
  writer.Write("a", Ramp(100));
  writer.Close();
  for (const std::string &table :
       {"ark,bg:" + archive, "scp:echo a " + path + " |",
        "scp:" + Script("a cat " + path + " |\n")}) {
    Read(table);
    ASSERT_EQ(Keys(), "aaaaaaaaaa");
    int64 end = 0;
    for (size_t i = 0; i < read_.size(); ++i) {
      const PiecePlace piece = read_[i].piece.value();
      const int64 first = 660 * piece.first_frame;
      EXPECT_EQ(piece.is_last, i + 1 == read_.size());
      EXPECT_EQ(end - first, i == 0 ? 0 : 660 * read_[i - 1].piece->overlap);
      end = first;
      for (const int16 sample : read_[i].wave.Int16Channel(0))
        ASSERT_EQ(sample, SampleAt(end++));
    }
    EXPECT_EQ(end, 100 * kRate);
    EXPECT_NEAR(seconds_, 100, 1e-6);
  }
  Read("ark:" + archive, 0);
  ASSERT_EQ(Keys(), "a");
  EXPECT_FALSE(read_[0].piece);
  EXPECT_EQ(read_[0].wave.NumSamples(), 100 * kRate);
}

TEST_F(RecordingReaderTest, ARecordingThatBreaksOffHasNoLastPiece) {
  const std::string path = File("long.wav", 100);
  for (const std::string &entry :
       {"head -c 4000000 " + path + " |", "cat " + path + "; false |"}) {
    const std::string script =
        Script("a " + entry + "\nb " + File("short.wav", 18) + "\n");
    KALDI_EXPECT_ERROR(Read("scp:" + script), "Entry a");
    Read("scp,p:" + script);
    ASSERT_GT(read_.size(), 1u);
    EXPECT_FALSE(read_[read_.size() - 2].piece.value().is_last);
    EXPECT_FALSE(read_.back().piece);
  }
}

TEST_F(RecordingReaderTest, EndsWhileItsThreadsWait) {
  const std::string path = File("long.wav", 100);
  std::string lines;
  for (int i = 0; i < 60; ++i) lines += "a " + path + "\n";
  for (const bool knows_frames : {false, true}) {
    RecordingReader reader(options_, "scp:" + Script(lines));
    if (!knows_frames) continue;
    reader.SetFrameSeconds(kFrameSeconds);
    EXPECT_TRUE(reader.Queue()->Pop().value().piece);
  }
}

TEST(WordOrderTest, OnlyGraphsWithoutAnOrderTakePieces) {
  EXPECT_TRUE(TakesWordsInAnyOrder(PhoneLoop()));
  const auto grammar =
      [](const std::vector<std::vector<std::pair<int32, int32>>>
             &words_and_states) {
        FlatFst graph;
        for (const auto &arcs : words_and_states) {
          graph.AddState(0);
          for (const auto &[word, state] : arcs)
            graph.AddArcToLastState({1, word, 0, state});
        }
        graph.start = 0;
        return graph;
      };
  // A bigram with back-off; a transcript; one word of two; a word and then a
  // loop.
  EXPECT_TRUE(TakesWordsInAnyOrder(
      grammar({{{1, 2}, {0, 1}}, {{1, 2}, {2, 1}}, {{2, 1}, {0, 1}}})));
  EXPECT_FALSE(TakesWordsInAnyOrder(grammar({{{1, 1}}, {{2, 2}}, {}})));
  EXPECT_FALSE(TakesWordsInAnyOrder(grammar({{{1, 1}, {2, 1}}, {}})));
  EXPECT_FALSE(TakesWordsInAnyOrder(grammar({{{1, 1}}, {{2, 1}, {3, 1}}})));
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
