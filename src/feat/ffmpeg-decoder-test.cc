#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <sstream>

#include "feat/wave-reader.h"
#include "testing/expect-error.h"
#include "testing/scratch-dir.h"
#include "util/kaldi-io.h"

namespace kaldi {
namespace {

constexpr int32 kRate = 48000, kSamples = 2 * kRate;

// It rises, so no shift in time matches it.
float Chirp(int32 channel, int32 sample) {
  const double angle = 1e-7 * sample * sample + 0.03 * (channel + 1) * sample;
  return static_cast<float>(std::round(8000 * std::sin(angle)));
}

// The root mean square, of samples from `first` on, `shift` samples later.
double ErrorOf(const WaveData &wave, int32 first = 0, int32 shift = 0) {
  double squares = 0;
  for (int32 c = 0; c < 2; ++c)
    for (int32 i = first; i < kSamples; ++i)
      squares += std::pow(wave.Data()(c, i + shift) - Chirp(c, i), 2);
  return std::sqrt(squares / 2 / (kSamples - first));
}

WaveData Decoded(const std::string &bytes) {
  std::istringstream is(bytes);
  WaveData wave;
  wave.Read(is);
  return wave;
}

class FfmpegTest : public ::testing::Test {
 protected:
  void SetUp() override {
#ifndef KALDI_HAVE_FFMPEG
    KALDI_EXPECT_ERROR(Decoded("\x1a\x45\xdf\xa3 and more"), "libavformat-dev");
    GTEST_SKIP() << "this build has no FFmpeg";
#endif
    if (std::system("command -v ffmpeg >/dev/null") != 0)
      GTEST_SKIP() << "there is no ffmpeg program";
    Matrix<float> chirps(2, kSamples);
    for (int32 c = 0; c < 2; ++c)
      for (int32 i = 0; i < kSamples; ++i) chirps(c, i) = Chirp(c, i);
    WriteKaldiObject(WaveData(kRate, chirps), scratch_.Path("in.wav"), true);
  }

  // `outputs` is the end of ffmpeg's command line. One run makes many files, as
  // it is slow to start.
  void Encode(const std::string &outputs) const {
    const std::string command = "cd '" + scratch_.Path("") +
                                "' && ffmpeg -v error -nostdin -i in.wav " +
                                outputs;
    ASSERT_EQ(std::system(command.c_str()), 0) << command;
  }

  std::string Bytes(const std::string &name) const {
    Input input(scratch_.Path(name));
    return {std::istreambuf_iterator<char>(input.Stream()), {}};
  }

  const ScratchDir scratch_;
};

TEST_F(FfmpegTest, EachCodecGivesTheSamplesWithoutDelayFromAFileOrAPipe) {
  const std::pair<const char *, double> kTolerances[] = {
      {"aac.m4a", 500},   {"alac.m4a", 0},    {"alac24.m4a", 0},
      {"opus.webm", 500}, {"live.webm", 500}, {"vorbis.webm", 500},
      {"video.mp4", 500}, {"video.mkv", 0},   {"u8.mka", 256},
      {"double.mka", 0}};
  Encode(
      "-f lavfi -i color=size=16x16:duration=3 -c:v mpeg4 video.mp4 "
      "-c:v mpeg4 -c:a flac video.mkv");
  Encode(
      "aac.m4a -c:a alac alac.m4a -c:a alac -sample_fmt s32p alac24.m4a "
      "-c:a libopus opus.webm -c:a libopus -live 1 live.webm "
      "-c:a libvorbis vorbis.webm -c:a pcm_u8 u8.mka -c:a pcm_f64le "
      "double.mka");
  for (const auto &[name, tolerance] : kTolerances) {
    SCOPED_TRACE(name);
    const std::string path = scratch_.Path(name);
    for (const std::string &rxfilename : {path, "cat '" + path + "' |"}) {
      const auto wave = ReadKaldiObject<WaveData>(rxfilename);
      EXPECT_EQ(wave.SampFreq(), kRate);
      ASSERT_EQ(wave.NumChannels(), 2);
      // The last frame may keep its padding.
      ASSERT_GE(wave.NumSamples(), kSamples);
      EXPECT_LE(wave.NumSamples(), kSamples + (tolerance > 256 ? 1024 : 0));
      EXPECT_LE(ErrorOf(wave), tolerance);
      EXPECT_EQ(ReadKaldiObject<WaveDuration>(rxfilename).seconds,
                wave.Duration());
    }
  }
}

TEST_F(FfmpegTest, ALargeFileComesInBlocksFromWhereItLies) {
  Encode("-af aloop=3:96000 -c:a pcm_f64le long.mka");  // over 4 MiB
  int32 total = 0;
  ReadWaveInBlocks(
      Input(scratch_.Path("long.mka")).Stream(),
      [&](const WaveData &block) {
        ASSERT_LE(block.NumSamples(), 777);
        for (const float sample : block.Channel(1))
          ASSERT_EQ(sample, Chirp(1, total++ % kSamples));
      },
      777);
  EXPECT_EQ(total, 4 * kSamples);
}

TEST_F(FfmpegTest, AGapBecomesSilenceUnlessItIsVast) {
  const auto with_gap = [](const std::string &seconds) {
    return "-af 'asetpts=PTS+gte(T\\,1)*" + seconds + "/TB' -c:a pcm_s16le ";
  };
  Encode(with_gap("3") + "gap.mka " + with_gap("90000") + "vast.mka" +
         " -output_ts_offset 3 -c:a flac late.mka"
         " -output_ts_offset 90000 -c:a flac piece.mka");
  EXPECT_EQ(ErrorOf(Decoded(Bytes("late.mka")), 0, 3 * kRate), 0);
  EXPECT_EQ(ErrorOf(Decoded(Bytes("piece.mka"))), 0);
  const WaveData wave = Decoded(Bytes("gap.mka"));
  EXPECT_NEAR(wave.Duration(), 5, 0.002);
  EXPECT_EQ(wave.Data()(0, 3 * kRate), 0);
  EXPECT_EQ(ErrorOf(wave, kSamples * 3 / 4, wave.NumSamples() - kSamples), 0);
  KALDI_EXPECT_ERROR(Decoded(Bytes("vast.mka")), "timestamps");
}

TEST_F(FfmpegTest, DamageIsAnErrorAndPrintsNothing) {
  Encode(
      "last.m4a -movflags faststart first.m4a "
      "-movflags empty_moov+skip_trailer -frag_duration 200000 fragments.m4a "
      "-cluster_time_limit 200 whole.webm -live 1 live.webm");
  std::mt19937 random(1);
  ::testing::internal::CaptureStderr();
  for (const std::string name :
       {"last.m4a", "first.m4a", "fragments.m4a", "whole.webm", "live.webm"}) {
    const std::string bytes = Bytes(name);
    const int64 length = Decoded(bytes).NumSamples();
    EXPECT_GE(length, kSamples) << name;
    for (int trial = 0; trial < 30; ++trial) {
      constexpr size_t kHole = 1000;
      const size_t at = 12 + random() % (bytes.size() - kHole);
      SCOPED_TRACE(name + " at " + std::to_string(at));
      KALDI_EXPECT_ERROR(Decoded(bytes.substr(0, at)), "truncated");
      try {
        EXPECT_GE(Decoded(std::string(bytes).replace(at, kHole, kHole, '\0'))
                      .NumSamples(),
                  length);
      } catch (const KaldiFatalError &) {
        // Only what lies outside the audio may go unnoticed.
      }
    }
  }
  KALDI_EXPECT_ERROR(Decoded(Bytes("last.m4a") + Bytes("last.m4a")), "follows");
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
}

TEST_F(FfmpegTest, OnlyTheGivenBytesAreRead) {
  Encode("-f lavfi -i color=size=16x16:duration=1 -an -c:v mpeg4 silent.mp4");
  KALDI_EXPECT_ERROR(Decoded(Bytes("silent.mp4")), "no audio track");
  const std::string other = scratch_.Path("in.wav");
  for (const std::string &list :
       {"ffconcat version 1.0\nfile '" + other + "'\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n" + other + "\n"}) {
    KALDI_EXPECT_ERROR(Decoded(list), "not audio");
    KALDI_EXPECT_ERROR(Decoded("\x1a\x45\xdf\xa3\n" + list), "damaged");
  }
}

}  // namespace
}  // namespace kaldi
