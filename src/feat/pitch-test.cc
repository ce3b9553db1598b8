#include "feat/pitch.h"

#include <gtest/gtest.h>
#include <malloc.h>

#include "testing/front-end-samples.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr float kRate = 4000;

PitchConfig FirstPass() {
  PitchConfig config;
  config.tracking.samp_freq = kRate;
  config.tracking.frames_per_chunk = 10;
  config.tracking.simulate_first_pass_online = true;
  config.tracking.recompute_frame = 60;
  return config;
}

// With no other features, and so no limit on the frames.
Matrix<float> Accept(Span<const float> samples, bool last,
                     PitchAppender *pitch) {
  return pitch->Accept(kRate, samples, {nullptr, 1000, 0}, last);
}

TEST(PitchTest, FollowsAGlideOnlineAndOffline) {
  const auto hertz = [](double seconds) { return 100 + 80 * seconds; };
  std::vector<float> glide(8000);
  double phase = 0;
  for (size_t i = 0; i < glide.size(); ++i) {
    phase += 2 * M_PI * hertz(static_cast<double>(i) / kRate) / kRate;
    glide[i] =
        static_cast<float>(1000 * std::sin(phase) + 500 * std::sin(2 * phase));
  }
  PitchConfig config = FirstPass();
  config.processing.reset();
  config.tracking.nccf_ballast = 1;
  for (const bool is_online : {true, false}) {
    config.tracking.simulate_first_pass_online = is_online;
    const Matrix<float> pitch = ComputePitch(config, glide);
    ASSERT_EQ(pitch.NumRows(), 198);
    for (int32 t = 0; t < 195; ++t) {
      EXPECT_GT(pitch(t, 0), 0.9) << t;
      EXPECT_NEAR(pitch(t, 1) / hertz(0.01 * t + 0.015), 1, 0.02) << t;
    }
  }
}

TEST(PitchTest, AStreamDoesNotDependOnHowItsAudioIsDivided) {
  Rng rng(1);
  for (int32 trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    PitchConfig config = FirstPass();
    config.tracking.snip_edges = rng.WithProbability(0.5f);
    config.tracking.nccf_ballast_online = rng.WithProbability(0.3f);
    config.tracking.max_frames_latency = rng.Int(0, 2) * 9;
    config.processing->normalization_left_context = rng.Int(0, 20);
    config.processing->normalization_right_context = rng.Int(0, 20);
    config.processing->delay = rng.Int(0, 2) * 7;
    const std::vector<float> audio =
        RandomAudio(rng.Int(1, trial % 4 == 0 ? 300 : 5000), &rng);
    PitchAppender pitch(config, 0);
    FrameQueue frames(3);
    for (size_t first = 0, count = 0; first < audio.size(); first += count) {
      count = std::min<size_t>(rng.Int(0, 900), audio.size() - first);
      frames.Append(Accept({&audio[first], count}, false, &pitch));
    }
    frames.Append(Accept({}, true, &pitch));
    const Matrix<float> whole = ComputePitch(config, audio);
    ASSERT_EQ(frames.End(), whole.NumRows());
    if (frames.End() == 0) continue;
    EXPECT_EQ(LargestGap(frames.Frames(0, frames.End()), whole), 0);
    config.tracking.frames_per_chunk = 0;
    EXPECT_EQ(ComputePitch(config, audio).NumRows(), whole.NumRows());
  }
}

TEST(PitchTest, AnEndlessStreamHasBoundedDelayAndMemory) {
  Rng rng(2);
  const std::vector<float> sound = RandomAudio(4000, &rng), silence(4000);
  PitchAppender pitch(FirstPass(), 0);
  size_t early_bytes = 0;
  for (int32 second = 1, num_frames = 0; second <= 40; ++second) {
    const Matrix<float> frames =
        Accept(second < 20 ? sound : silence, false, &pitch);
    ASSERT_TRUE(AllFinite(frames.Elements()));
    EXPECT_NEAR(num_frames += frames.NumRows(), 100 * second - 75, 5);
    if (second == 5) early_bytes = mallinfo2().uordblks;
  }
  EXPECT_LT(mallinfo2().uordblks, early_bytes + 100000);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
