#include <gtest/gtest.h>
#include <sndfile.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "feat/wave-reader.h"
#include "testing/expect-error.h"
#include "testing/scratch-dir.h"
#include "util/kaldi-io.h"

namespace kaldi {
namespace {

constexpr int32 kRate = 16000, kChannels = 2, kSamples = 16000;

double Tone(int32 channel, int32 sample) {
  return std::round(12000 * std::sin(0.05 * (channel + 1) * sample));
}

void WriteTones(const std::string &path, int format, int32 count = kSamples) {
  std::vector<double> interleaved;
  for (int32 i = 0; i < count * kChannels; ++i)
    interleaved.push_back(Tone(i % kChannels, i / kChannels) / 32768);
  SF_INFO info{0, kRate, kChannels, format, 0, 0};
  SNDFILE *file = sf_open(path.c_str(), SFM_WRITE, &info);
  ASSERT_NE(file, nullptr) << sf_strerror(nullptr);
  EXPECT_EQ(sf_writef_double(file, interleaved.data(), count), count);
  sf_close(file);
}

struct Encoding {
  int format;
  double tolerance;  // of the root mean square, in 16-bit steps
};

constexpr Encoding kEncodings[] = {
    {SF_FORMAT_WAV | SF_FORMAT_PCM_U8, 256},
    {SF_FORMAT_WAV | SF_FORMAT_PCM_16, 1},
    {SF_FORMAT_WAV | SF_FORMAT_PCM_24, 1},
    {SF_FORMAT_WAV | SF_FORMAT_PCM_32, 1},
    {SF_FORMAT_WAV | SF_FORMAT_FLOAT, 0},
    {SF_FORMAT_WAV | SF_FORMAT_DOUBLE, 0},
    {SF_FORMAT_WAV | SF_FORMAT_ULAW, 256},
    {SF_FORMAT_WAV | SF_FORMAT_ALAW, 256},
    {SF_FORMAT_WAVEX | SF_FORMAT_PCM_16, 1},
    {SF_FORMAT_WAVEX | SF_FORMAT_FLOAT, 0},
    {SF_FORMAT_RF64 | SF_FORMAT_PCM_16, 1},
    {SF_FORMAT_AIFF | SF_FORMAT_PCM_16, 1},
    {SF_FORMAT_FLAC | SF_FORMAT_PCM_16, 1},
    {SF_FORMAT_FLAC | SF_FORMAT_PCM_24, 1},
    {SF_FORMAT_OGG | SF_FORMAT_VORBIS, 800},
    {SF_FORMAT_OGG | SF_FORMAT_OPUS, 1200},
    {SF_FORMAT_NIST | SF_FORMAT_PCM_16, 1},
    {SF_FORMAT_NIST | SF_FORMAT_PCM_16 | SF_ENDIAN_BIG, 1},
    {SF_FORMAT_NIST | SF_FORMAT_ULAW, 256}};

TEST(AudioFormatsTest, EachGivesTheSixteenBitRangeAndNoticesTruncation) {
  const ScratchDir scratch;
  const std::string path = scratch.Path("take [1]");
  for (const auto &[format, tolerance] : kEncodings) {
    SCOPED_TRACE(::testing::Message() << std::hex << format);
    WriteTones(path, format);
    for (const std::string &name : {path, "cat '" + path + "' |"}) {
      const auto wave = ReadKaldiObject<WaveData>(name);
      EXPECT_EQ(wave.SampFreq(), kRate);
      ASSERT_EQ(wave.NumChannels(), kChannels);
      ASSERT_EQ(wave.Data().NumCols(), kSamples);
      double squares = 0;
      for (int32 c = 0; c < kChannels; ++c)
        for (int32 i = 0; i < kSamples; ++i)
          squares += std::pow(wave.Data()(c, i) - Tone(c, i), 2);
      EXPECT_LE(std::sqrt(squares / kSamples / kChannels), tolerance);
      EXPECT_EQ(ReadKaldiObject<WaveDuration>(name).seconds, 1);
    }
    std::filesystem::resize_file(path, std::filesystem::file_size(path) - 200);
    KALDI_EXPECT_ERROR(ReadKaldiObject<WaveData>(path), "take [1]");
  }
}

// Of the second channel.
std::vector<float> ReadInBlocks(std::istream &is, int64 most_samples) {
  std::vector<float> samples;
  ReadWaveInBlocks(
      is,
      [&](const WaveData &block) {
        EXPECT_LE(block.NumSamples(), most_samples);
        if (block.NumSamples() == 0) return;
        samples.insert(samples.end(), block.Channel(1).begin(),
                       block.Channel(1).end());
      },
      most_samples);
  return samples;
}

TEST(AudioFormatsTest, BlocksJoinToTheWhole) {
  const ScratchDir scratch;
  const std::string path = scratch.Path("take");
  for (const Encoding &encoding : kEncodings) {
    SCOPED_TRACE(::testing::Message() << std::hex << encoding.format);
    WriteTones(path, encoding.format);
    const auto whole = ReadKaldiObject<WaveData>(path);
    for (const int64 most_samples : {kSamples / 4, 777})
      EXPECT_EQ(
          ReadInBlocks(Input(path).Stream(), most_samples),
          std::vector<float>(whole.Channel(1).begin(), whole.Channel(1).end()));
  }
}

TEST(AudioFormatsTest, JoinedFilesAreReadWholeOrRefused) {
  const ScratchDir scratch;
  const auto joined = [&](int format) {
    WriteTones(scratch.Path("first"), format);
    WriteTones(scratch.Path("second"), format, kSamples / 2);
    return scratch.Write("joined",
                         scratch.Read("first") + scratch.Read("second"));
  };
  for (const int codec : {SF_FORMAT_VORBIS, SF_FORMAT_OPUS}) {
    const std::string path = joined(SF_FORMAT_OGG | codec);
    std::vector<float> expected;
    for (const char *part : {"first", "second"}) {
      const auto wave = ReadKaldiObject<WaveData>(scratch.Path(part));
      expected.insert(expected.end(), wave.Channel(1).begin(),
                      wave.Channel(1).end());
    }
    ASSERT_EQ(expected.size(), size_t{kSamples + kSamples / 2});
    EXPECT_EQ(ReadInBlocks(Input(path).Stream(), 777), expected);
    EXPECT_EQ(ReadKaldiObject<WaveDuration>("cat " + path + " |").seconds,
              1.5f);
  }
  for (const int container :
       {SF_FORMAT_WAV, SF_FORMAT_NIST, SF_FORMAT_FLAC, SF_FORMAT_AIFF,
        SF_FORMAT_AU, SF_FORMAT_W64, SF_FORMAT_RF64}) {
    SCOPED_TRACE(::testing::Message() << std::hex << container);
    for (const int width : {SF_FORMAT_PCM_16, SF_FORMAT_PCM_24}) {
      const std::string path = joined(container | width);
      KALDI_EXPECT_ERROR(ReadKaldiObject<WaveData>("cat " + path + " |"), path);
      KALDI_EXPECT_ERROR(ReadKaldiObject<WaveDuration>(path), path);
    }
  }
}

TEST(AudioFormatsTest, FlacMayEndWithAnMp3Tag) {
  const ScratchDir scratch;
  const std::string path = scratch.Path("take");
  for (const int32 count : {40, kSamples}) {
    WriteTones(path, SF_FORMAT_FLAC | SF_FORMAT_PCM_16, count);
    std::ofstream(path, std::ios::app) << "TAG" << std::string(125, ' ');
    EXPECT_EQ(ReadKaldiObject<WaveData>(path).NumSamples(), count);
  }
}

TEST(AudioFormatsTest, LargeFilesAreDecodedWhereTheyLie) {
  const ScratchDir scratch;
  const std::string path = scratch.Path("take");
  constexpr int32 kLong = 600000;  // over 4 MiB
  for (const int container : {SF_FORMAT_WAV, SF_FORMAT_NIST, SF_FORMAT_AIFF}) {
    WriteTones(path, container | SF_FORMAT_PCM_32, kLong);
    const bool states_length = container != SF_FORMAT_AIFF;
    const auto size = std::filesystem::file_size(path);
    if (states_length) std::ofstream(path, std::ios::app) << "next";
    Input input(path);
    const std::vector<float> samples = ReadInBlocks(input.Stream(), 1 << 16);
    ASSERT_EQ(samples.size(), size_t{kLong});
    for (int32 i = 0; i < kLong; ++i) ASSERT_NEAR(samples[i], Tone(1, i), 0.01);
    EXPECT_EQ(input.Stream().get(), states_length ? 'n' : EOF);
    std::filesystem::resize_file(path, size - 200);
    KALDI_EXPECT_ERROR(ReadKaldiObject<WaveData>(path), "truncated");
  }
}

class Mp3Test : public ::testing::Test {
 protected:
  static constexpr int kMp3 = 0x230000 | 0x0082;
  static constexpr int32 kFrameSamples = 576;

  void SetUp() override {
    const SF_INFO info{0, kRate, kChannels, kMp3, 0, 0};
    if (!sf_format_check(&info)) GTEST_SKIP() << "libsndfile has no MP3";
  }

  // With a first frame that states the length. Its noisy start takes more bytes
  // than the silence after it.
  std::string Encoded(int32 count, int32 rate = kRate) {
    std::vector<float> samples(size_t{kChannels} * count);
    for (int32 i = 0; i < kChannels * count / 4; ++i)
      samples[i] = static_cast<float>(0.3 * std::sin(0.7 * i * i));
    SF_INFO info{0, rate, kChannels, kMp3, 0, 0};
    SNDFILE *file = sf_open(path_.c_str(), SFM_WRITE, &info);
    EXPECT_EQ(sf_writef_float(file, samples.data(), count), count);
    sf_close(file);
    std::ifstream in(path_, std::ios::binary);
    return {std::istreambuf_iterator<char>(in), {}};
  }

  static std::string WithoutLength(const std::string &mp3) {
    return mp3.substr(mp3.find(mp3.substr(0, 2), mp3.find("LAME") + 36));
  }

  static int64 NumSamples(const std::string &bytes) {
    std::istringstream whole(bytes), in_blocks(bytes);
    WaveData wave;
    wave.Read(whole);
    int64 total = 0;
    ReadWaveInBlocks(
        in_blocks,
        [&](const WaveData &block) {
          EXPECT_LE(block.NumSamples(), 5000);
          total += block.NumSamples();
        },
        5000);
    EXPECT_EQ(total, wave.NumSamples());
    return total;
  }

  const ScratchDir scratch_;
  const std::string path_ = scratch_.Path("a.mp3");
};

TEST_F(Mp3Test, IsReadToItsEndWhateverItsTagsAndParts) {
  const std::string title =
      std::string("ID3\3\0\0\0\0\0\17TIT2\0\0\0\5\0\0\0Info", 25);
  const std::string closing = "TAG" + std::string(125, ' ');
  for (int32 count = 70000; count < 70000 + kFrameSamples; count += 97) {
    SCOPED_TRACE(count);
    const std::string mp3 = Encoded(count), bare = WithoutLength(mp3);
    const std::string tagged = title + mp3 + closing;
    EXPECT_EQ(NumSamples(mp3), count);
    EXPECT_EQ(NumSamples(tagged), count);
    const int64 padded = NumSamples(bare);
    EXPECT_NEAR(padded, count + 2 * kFrameSamples, 2 * kFrameSamples);
    EXPECT_EQ(NumSamples(title + bare), padded);
    EXPECT_EQ(NumSamples(bare + bare), 2 * padded);
    EXPECT_NEAR(NumSamples(mp3 + mp3), 2 * count + 3 * kFrameSamples,
                3 * kFrameSamples);
    EXPECT_NEAR(NumSamples(tagged + tagged), 2 * count + 3 * kFrameSamples,
                3 * kFrameSamples);
  }
}

TEST_F(Mp3Test, ACutFileAndAChangeOfRateAreErrors) {
  const std::string mp3 = Encoded(kSamples);
  KALDI_EXPECT_ERROR(NumSamples(mp3.substr(0, mp3.size() / 2)), "truncated");
  KALDI_EXPECT_ERROR(NumSamples(mp3 + Encoded(kSamples, 2 * kRate)),
                     "sample rate");
}

}  // namespace
}  // namespace kaldi
