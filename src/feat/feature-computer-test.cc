#include "feat/feature-computer.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "feat/wave-reader.h"
#include "testing/expect-error.h"
#include "testing/front-end-samples.h"

namespace kaldi {
inline namespace cortado {

namespace {

std::vector<float> Tone(double frequency, double rate, int32 num_samples) {
  std::vector<float> samples(num_samples);
  for (int32 i = 0; i < num_samples; ++i)
    samples[i] =
        static_cast<float>(1000 * std::sin(2 * M_PI * frequency * i / rate));
  return samples;
}

TEST(FeatureComputerTest, AToneLightsItsOwnMelFilter) {
  const FeatureSpec spec{FbankOptions()};
  const auto mel = [](double frequency) { return std::log1p(frequency / 700); };
  for (const int32 filter : {2, 11, 20}) {
    const double centre =
        700 * std::expm1(mel(20) +
                         (filter + 1) * (mel(8000) - mel(20)) / (spec.dim + 1));
    const Matrix<float> features =
        ComputeFeatures(spec, 16000, Tone(centre, 16000, 2000));
    ASSERT_EQ(features.NumRows(), 11);
    EXPECT_EQ(std::max_element(features.Row(5).begin(), features.Row(5).end()) -
                  features.RowData(5),
              filter);
  }
}

TEST(FeatureComputerTest, PiecesOfAnySizeGiveTheFeaturesOfTheWhole) {
  Rng rng(1);
  for (int trial = 0; trial < 12; ++trial) {
    MfccOptions options;
    options.frame_opts.snip_edges = trial % 2 == 0;
    options.frame_opts.allow_downsample = true;
    const FeatureSpec spec(options);
    const float rate = trial % 3 == 0 ? 22050 : 16000;
    const std::vector<float> audio = RandomAudio(rng.Int(600, 5000), &rng);
    const Matrix<float> whole = ComputeFeatures(spec, rate, audio);
    FeatureComputer computer(spec);
    int32 num_frames = 0;
    for (size_t first = 0, count = 0; first < audio.size(); first += count) {
      count = std::min<size_t>(rng.Int(0, 700), audio.size() - first);
      const Matrix<float> part = computer.Accept(rate, {&audio[first], count},
                                                 first + count == audio.size());
      ASSERT_LE(num_frames + part.NumRows(), whole.NumRows());
      if (part.NumRows() > 0) {
        EXPECT_LT(
            LargestGap(part, whole.View().RowRange(num_frames, part.NumRows())),
            1e-3);
      }
      num_frames += part.NumRows();
    }
    EXPECT_EQ(num_frames, whole.NumRows());
  }
}

TEST(FeatureComputerTest, AnotherSampleRateNeedsItsFlag) {
  KALDI_EXPECT_ERROR(
      ComputeFeatures(FeatureSpec(MfccOptions()), 8000, Tone(440, 8000, 800)),
      "--allow-upsample");
}

TEST(ResampleTest, KeepsAToneBelowTheNewLimitAndRemovesOneAbove) {
  const std::vector<float> kept = ResampleWaveform(
                               44100, Tone(1000, 44100, 4410), 16000),
                           expected = Tone(1000, 16000, 1600);
  const std::vector<float> removed =
      ResampleWaveform(44100, Tone(15000, 44100, 4410), 16000);
  ASSERT_EQ(kept.size(), expected.size());
  for (size_t i = 100; i < 1500; ++i) {
    EXPECT_NEAR(kept[i], expected[i], 5);
    EXPECT_NEAR(removed[i], 0, 10);
  }
}

TEST(ResampleTest, GivesTheSameSamplesWholeAndOneByOne) {
  Rng rng(3);
  const std::vector<float> input = RandomAudio(5000, &rng);
  for (const float rate : {8000.0f, 14400.0f, 17600.0f, 44100.0f}) {
    Resampler resampler(rate, 16000);
    std::vector<float> output;
    for (const float &sample : input)
      resampler.Accept({&sample, 1}, &sample == &input.back(), &output);
    EXPECT_EQ(output, ResampleWaveform(rate, input, 16000)) << rate;
  }
}

TEST(WaveTest, SurvivesAFileAndNoticesTruncation) {
  Rng rng(2);
  const std::vector<float> samples = RandomAudio(600, &rng);
  const WaveData stereo(
      8000, Matrix<float>(MatrixView<const float>(samples.data(), 2, 300)));
  std::stringstream file;
  stereo.Write(file);
  std::istringstream cut(file.str().substr(0, 500));
  WaveData copy;
  copy.Read(file);
  EXPECT_EQ(copy.SampFreq(), 8000);
  EXPECT_EQ(LargestGap(copy.Data(), stereo.Data()), 0);
  KALDI_EXPECT_ERROR(copy.Read(cut), "truncated");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
