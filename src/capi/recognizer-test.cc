#include <gtest/gtest.h>

#include <fstream>

#include "capi/cortado.h"
#include "feat/wave-reader.h"
#include "testing/front-end-samples.h"
#include "testing/small-folder.h"
#include "testing/small-recognizer.h"

namespace kaldi {
inline namespace cortado {

namespace {

class CApiTest : public testing::Test {
 protected:
  CApiTest() {
    const char *const flags[] = {"--num-channels=2", "--lattice-beam=2",
                                 nullptr};
    EXPECT_EQ(cortado_recognizer_create(folder_.Path("").c_str(), flags,
                                        CORTADO_CPU, &recognizer_),
              0)
        << cortado_last_error();
  }
  ~CApiTest() override { cortado_recognizer_destroy(recognizer_); }

  uint64_t Open(const cortado_stream_options &options = {}) {
    uint64_t stream = 0;
    EXPECT_EQ(cortado_stream_open_with(recognizer_, &options, &stream), 0)
        << cortado_last_error();
    return stream;
  }

  cortado_audio_chunk Chunk(uint64_t stream, int seconds, bool is_last) const {
    return {stream, audio_.data(), seconds * int64_t{kRate}, 0, is_last};
  }

  int Feed(const std::vector<cortado_audio_chunk> &chunks) {
    return cortado_recognizer_feed(recognizer_, chunks.data(),
                                   static_cast<int32_t>(chunks.size()));
  }

  // Of one second, in two channels.
  int FeedFile(uint64_t stream) {
    const std::string path = folder_.Path("stereo.wav");
    std::ofstream file(path);
    WaveData(kRate,
             Matrix<float>(MatrixView<const float>(audio_.data(), 2, kRate)))
        .Write(file);
    file.close();
    const char *const name = path.c_str();
    return cortado_recognizer_feed_files(recognizer_, &stream, &name, 1);
  }

  cortado_result Next(uint64_t stream) {
    cortado_result result = {};
    EXPECT_EQ(cortado_stream_next_result(recognizer_, stream, &result), 0);
    return result;
  }

  static constexpr int32 kRate = kSmallSampleRate, kLongSeconds = 12;
  const SmallFolder folder_{SmallFolder::kLookahead};
  Rng rng_{1};
  const std::vector<float> audio_ = RandomAudio(kLongSeconds * kRate, &rng_);
  cortado_recognizer *recognizer_ = nullptr;
};

TEST_F(CApiTest, AStreamHasItsOwnOptions) {
  const char *const phrases[] = {"two three", "nine", nullptr};
  const cortado_boost boosts[] = {{"ten", 1}, {nullptr, 0}};
  const uint64_t stream = Open({phrases, boosts, nullptr, 2, 1, 0});
  const char *const *unknown = nullptr;
  int64_t count = 0;
  ASSERT_EQ(cortado_stream_unknown_words(recognizer_, stream, &unknown, &count),
            0);
  EXPECT_EQ(std::vector<std::string>(unknown, unknown + count),
            (std::vector<std::string>{"nine", "ten"}));

  ASSERT_EQ(Feed({Chunk(stream, 3, false)}), 0);
  const cortado_word *words = nullptr;
  ASSERT_EQ(cortado_stream_partial_words(recognizer_, stream, &words, &count),
            0);
  ASSERT_GT(count, 0);
  for (const cortado_word &word : Span(words, count))
    EXPECT_EQ(word.word[0], 't') << word.word;

  ASSERT_EQ(Feed({Chunk(stream, 0, true)}), 0);
  const cortado_result result = Next(stream);
  const cortado_alternative *alternatives = nullptr;
  ASSERT_EQ(cortado_result_alternatives(recognizer_, &alternatives, &count), 0);
  ASSERT_EQ(count, 2);
  EXPECT_STREQ(alternatives[0].text, result.text);
  EXPECT_STREQ(alternatives[0].words[0].word, result.words[0].word);
  EXPECT_GT(result.lattice_bytes, 0);
}

TEST_F(CApiTest, LongUtterancesTakeTurnsInFewChannels) {
  std::vector<cortado_audio_chunk> chunks(5);
  for (auto &chunk : chunks) chunk = Chunk(Open(), kLongSeconds, true);
  ASSERT_EQ(Feed(chunks), 0);
  for (const cortado_audio_chunk &chunk : chunks) {
    const cortado_result result = Next(chunk.stream);
    EXPECT_STREQ(result.error, nullptr);
    EXPECT_NEAR(result.end, kLongSeconds, 0.1);
  }
  EXPECT_EQ(Feed({chunks[0]}), -1);
}

TEST_F(CApiTest, ARefusedStreamHasOneErrorAndClosingMakesRoom) {
  const uint64_t first = Open(), refused = Open(), later = Open();
  ASSERT_EQ(Feed({Chunk(first, 1, false), Chunk(Open(), 1, false),
                  Chunk(refused, kLongSeconds, false)}),
            0);
  EXPECT_NE(Next(refused).error, nullptr);
  EXPECT_EQ(Next(refused).text, nullptr);
  ASSERT_EQ(cortado_stream_close(recognizer_, first), 0);
  ASSERT_EQ(Feed({Chunk(later, 1, true)}), 0);
  EXPECT_STREQ(Next(later).error, nullptr);
}

TEST_F(CApiTest, AStoppedStreamCanGoOnAndEndWithAFile) {
  volatile sig_atomic_t stop = 1;
  ASSERT_EQ(cortado_recognizer_watch(recognizer_, &stop), 0);
  const uint64_t stream = Open(), stopped_file = Open();
  EXPECT_EQ(Feed({Chunk(stream, kLongSeconds, true)}), -1);
  EXPECT_EQ(FeedFile(stopped_file), -1);
  EXPECT_NE(Next(stopped_file).error, nullptr);
  stop = 0;
  ASSERT_EQ(FeedFile(stream), 0);
  const cortado_result result = Next(stream);
  EXPECT_STREQ(result.error, nullptr);
  EXPECT_GT(result.end, 2);
  EXPECT_LT(result.end, kLongSeconds);
}

TEST_F(CApiTest, AHandlerTakesTheLog) {
  uint64_t stream = 0;
  ASSERT_EQ(cortado_stream_open(recognizer_, &stream), 0);
  ASSERT_EQ(cortado_set_log_handler(cortado_queue_log, nullptr), 0);
  EXPECT_EQ(FeedFile(stream), 0);
  ASSERT_EQ(cortado_set_log_handler(nullptr, nullptr), 0);
  int32_t severity = 0;
  const char *message = nullptr;
  ASSERT_EQ(cortado_next_log(&severity, &message), 0);
  ASSERT_NE(message, nullptr);
  EXPECT_EQ(severity, CORTADO_LOG_WARNING);
  EXPECT_NE(std::string(message).find("stereo.wav"), std::string::npos);
  ASSERT_EQ(cortado_next_log(&severity, &message), 0);
  EXPECT_EQ(message, nullptr);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
