#include "cudafeat/batched-front-end.h"

#include <algorithm>
#include <limits>

#include "cudafeat/streaming-front-end.h"
#include "cudamatrix/device-matrix.h"
#include "feat/feature-computer.h"
#include "feat/pitch.h"
#include "ivector/online-ivector.h"
#include "testing/front-end-samples.h"
#include "testing/on-each-device.h"
#include "testing/small-recognizer.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Waveforms = std::vector<std::vector<float>>;
using Info = OnlineNnet2FeaturePipelineInfo;

struct Inputs {
  Matrix<float> features, ivectors;
};

Waveforms RandomWaveforms(const std::vector<int32> &lengths) {
  Rng rng(1);
  Waveforms waveforms;
  for (const int32 length : lengths)
    waveforms.push_back(RandomAudio(length, &rng));
  return waveforms;
}

template <typename Sample = int16>
Inputs ComputeBatch(const Stream &stream, const Info &info,
                    const Waveforms &waveforms,
                    const std::vector<IvectorRequest> &requests = {}) {
  BatchedFrontEnd front_end(info, stream);
  std::vector<Sample> samples;
  std::vector<WaveformExtent> extents;
  int32 num_frames = 0;
  for (const std::vector<float> &waveform : waveforms) {
    samples.push_back(30000);  // belongs to no utterance
    extents.push_back({static_cast<int64>(samples.size()),
                       static_cast<int64>(waveform.size())});
    samples.insert(samples.end(), waveform.begin(), waveform.end());
    num_frames += front_end.NumFrames(extents.back().num_samples);
  }
  const DeviceBuffer<Sample> on_device(stream, samples, "test");
  const DeviceMatrix features(stream, num_frames, front_end.FeatureDim(),
                              "test"),
      ivectors(stream, static_cast<int32>(requests.size()),
               front_end.IvectorDim(), "test");
  Fill(stream, NAN, features);
  Fill(stream, NAN, ivectors);
  front_end.Compute(Span<const Sample>(on_device.View()), extents, requests,
                    features, ivectors);
  return {ToHost(stream, features), ToHost(stream, ivectors)};
}

Inputs ComputeOneByOne(const Info &info, const Waveforms &waveforms,
                       const std::vector<IvectorRequest> &requests = {}) {
  FrameQueue all(info.FeatureDim());
  Matrix<float> ivectors(static_cast<int32>(requests.size()),
                         info.IvectorDim());
  int32 next = 0;
  for (int32 u = 0; u < static_cast<int32>(waveforms.size()); ++u) {
    Matrix<float> features = ComputeFeatures(
        info.features, info.GetSamplingFrequency(), waveforms[u]);
    if (info.use_ivectors) {
      OnlineIvectorEstimator estimator(info.ivector_extractor_info, {});
      estimator.AcceptFrames(features, true);
      for (; next < ivectors.NumRows() && requests[next].utterance == u;
           ++next) {
        if (features.NumRows() == 0) continue;
        const Vector<float> ivector = estimator.Ivector(
            std::min(requests[next].frame, features.NumRows() - 1));
        std::copy_n(ivector.Data(), ivector.Dim(), ivectors.RowData(next));
      }
    }
    if (info.use_cmvn)
      OnlineCmvn(info.cmvn_opts, info.global_cmvn_stats).Normalize(features);
    all.Append(features);
  }
  return {Matrix<float>(all.Frames(0, all.End())), ivectors};
}

class BatchedFrontEndTest : public OnEachDevice {
 protected:
  void ExpectSameFeatures(const FeatureSpec &spec, float tolerance) {
    Info info;
    info.features = spec;
    const int32 length = spec.framing.length;
    const Waveforms waveforms =
        RandomWaveforms({0, 3 * length, 90, length - 1, length, 2500, 0});
    const Matrix<float> expected = ComputeOneByOne(info, waveforms).features;
    EXPECT_LT(
        LargestGap(ComputeBatch(stream(), info, waveforms).features, expected),
        tolerance);
    EXPECT_LT(
        LargestGap(ComputeBatch<float>(stream(), info, waveforms).features,
                   expected),
        tolerance);
  }
};

TEST_P(BatchedFrontEndTest, MfccsMatchTheCpuWithAnyOptions) {
  Rng rng(3);
  for (int32 trial = 0; trial < 12; ++trial) {
    SCOPED_TRACE(trial);
    MfccOptions options;
    for (bool *flag :
         {&options.use_energy, &options.raw_energy, &options.htk_compat,
          &options.frame_opts.snip_edges, &options.frame_opts.remove_dc_offset})
      *flag = rng.WithProbability(0.5f);
    options.frame_opts.dither = static_cast<float>(trial % 3 * 10);
    options.frame_opts.samp_freq = trial % 2 ? 8000 : 16000;
    options.frame_opts.round_to_power_of_two = trial % 4 < 2;
    options.mel_opts.num_bins = rng.Int(20, 40);
    options.num_ceps = rng.Int(10, options.mel_opts.num_bins);
    ExpectSameFeatures(FeatureSpec(options), 0.01f);
  }
}

TEST_P(BatchedFrontEndTest, FilterbanksMatchTheCpuWithAnyOptions) {
  for (int32 flags = 0; flags < 8; ++flags) {
    SCOPED_TRACE(flags);
    FbankOptions options;
    options.use_energy = flags & 1;
    options.htk_compat = flags & 2;
    options.use_power = options.use_log_fbank = flags & 4;
    ExpectSameFeatures(FeatureSpec(options),
                       options.use_log_fbank ? 0.002f : 1);
  }
}

TEST_P(BatchedFrontEndTest, FramesMayBeLongerThanSharedMemory) {
  for (const float milliseconds : {250.0f, 600.0f}) {
    FbankOptions options;
    options.frame_opts.frame_length_ms = milliseconds;
    options.frame_opts.frame_shift_ms = 100;
    ExpectSameFeatures(FeatureSpec(options), 0.002f);
  }
}

TEST_P(BatchedFrontEndTest, OnlineCmvnMatchesTheCpu) {
  Info info = SmallFeatures();
  info.use_ivectors = false;
  info.use_cmvn = true;
  const Waveforms waveforms = RandomWaveforms({17000, 0, 60, 3000});
  for (const OnlineCmvnOptions &options :
       {OnlineCmvnOptions{}, OnlineCmvnOptions{50, 50, 20, true, true, "1:8"},
        OnlineCmvnOptions{50, 50, 0, true, false, ""},
        OnlineCmvnOptions{50, 50, 20, false, false, ""}}) {
    info.cmvn_opts = options;
    EXPECT_LT(LargestGap(ComputeBatch(stream(), info, waveforms).features,
                         ComputeOneByOne(info, waveforms).features),
              0.002f);
  }
}

TEST_P(BatchedFrontEndTest, IvectorsMatchTheCpu) {
  constexpr int32 kWhole = std::numeric_limits<int32>::max();
  // More frames and more requests than are taken at once.
  const Waveforms waveforms = RandomWaveforms({3000, 0, 500, 340000, 60});
  std::vector<IvectorRequest> requests{{0, 0},    {0, 9},      {0, 9},
                                       {0, 5000}, {0, kWhole}, {1, 3}};
  for (int32 frame = 700; frame < 6000; frame += 10)
    requests.push_back({3, frame});
  requests.insert(requests.end(), {{3, kWhole}, {4, 0}});
  for (const bool variant : {false, true}) {
    Info info = SmallFeatures();
    OnlineIvectorExtractionInfo &options = info.ivector_extractor_info;
    info.use_cmvn = options.online_cmvn_iextractor = variant;
    options.max_count = variant ? 0 : 20;
    options.min_post = variant ? 0 : 0.025f;
    options.num_gselect = variant ? 100 : 5;
    const Inputs expected = ComputeOneByOne(info, waveforms, requests);
    const Inputs actual = ComputeBatch(stream(), info, waveforms, requests);
    EXPECT_LT(LargestGap(actual.features, expected.features), 0.005f);
    EXPECT_LT(LargestGap(actual.ivectors, expected.ivectors), 0.003f);
    EXPECT_GT(LargestGap(expected.ivectors,
                         Matrix<float>(expected.ivectors.NumRows(), 37)),
              0.5f);
  }
}

TEST_P(BatchedFrontEndTest, AnUtteranceDoesNotDependOnItsBatch) {
  const Info info = SmallFeatures();
  const Waveforms waveforms = RandomWaveforms({7777, 9000, 400});
  const Inputs alone =
      ComputeBatch(stream(), info, {waveforms[1]}, {{0, 30}, {0, 400}});
  const Inputs among = ComputeBatch(stream(), info, waveforms,
                                    {{0, 300}, {1, 30}, {1, 400}, {2, 5}});
  const auto first_row =
      static_cast<int32>(info.features.framing.NumFrames(7777));
  EXPECT_EQ(LargestGap(among.features.View().RowRange(first_row,
                                                      alone.features.NumRows()),
                       alone.features),
            0);
  EXPECT_LE(LargestGap(among.ivectors.View().RowRange(1, 2), alone.ivectors),
            stream().OnGpu() ? 0 : 1e-4f);
}

TEST_P(BatchedFrontEndTest, ABatchMayHaveNoFrames) {
  const Info info = SmallFeatures();
  EXPECT_EQ(ComputeBatch(stream(), info, {}).features.NumRows(), 0);
  const Inputs inputs =
      ComputeBatch(stream(), info, RandomWaveforms({10}), {{0, 0}});
  EXPECT_EQ(LargestGap(inputs.ivectors, Matrix<float>(1, 37)), 0);
}

TEST_P(BatchedFrontEndTest, ComputesPlpOnTheHost) {
  ExpectSameFeatures(FeatureSpec(PlpOptions()), 1e-6f);
}

TEST_P(BatchedFrontEndTest, PitchFollowsTheFeaturesAndLeavesIvectorsAlone) {
  const Waveforms waveforms = RandomWaveforms({0, 3000, 700});
  const std::vector<IvectorRequest> requests{{1, 99}, {2, 9}};
  Info info = SmallFeatures();
  const Inputs plain = ComputeBatch(stream(), info, waveforms, requests);
  info.pitch.emplace().tracking.samp_freq = kSmallSampleRate;
  const Inputs both = ComputeBatch(stream(), info, waveforms, requests);
  EXPECT_EQ(LargestGap(both.ivectors, plain.ivectors), 0);
  EXPECT_EQ(LargestGap(both.features.View().ColRange(0, 9), plain.features), 0);
  const Matrix<float> last = ComputePitch(*info.pitch, waveforms[2]);
  EXPECT_EQ(
      LargestGap(both.features.View().ColRange(9, 3).RowRange(
                     both.features.NumRows() - last.NumRows(), last.NumRows()),
                 last),
      0);
}

TEST_P(BatchedFrontEndTest, StreamsGetWhatWholeUtterancesDo) {
  for (const int32 chunk : {7, 300}) {
    constexpr int32 kLeft = 5, kRight = 9;
    Info info = SmallFeatures();
    info.use_cmvn = info.cmvn_opts.normalize_variance = chunk == 7;
    info.cmvn_opts.cmn_window = info.cmvn_opts.speaker_frames = 250;
    info.features.framing.snip_edges = chunk == 7;
    const int32 splice = info.ivector_extractor_info.splice_opts.right_context;
    const Waveforms waveforms = RandomWaveforms({70, 20000, 3010});
    StreamingFrontEnd front_end(info, stream(), chunk + kRight, GetParam());
    std::vector<StreamingFrontEnd::Channel> channels(waveforms.size());
    std::vector<size_t> num_sent(waveforms.size());
    std::vector<Inputs> expected;
    for (const std::vector<float> &waveform : waveforms) {
      std::vector<IvectorRequest> requests;
      for (int32 end = chunk + kRight; end < 1400; end += chunk)
        requests.push_back({0, end - splice - 1});
      expected.push_back(ComputeOneByOne(info, {waveform}, requests));
    }
    for (int32 n = 0, begin = -kLeft, end = chunk + kRight; begin < 1010;
         ++n, begin = end, end += chunk) {
      std::vector<StreamingFrontEnd::Step> steps;
      for (size_t u = 0; u < waveforms.size(); ++u) {
        while (num_sent[u] < waveforms[u].size() &&
               front_end.NumFramesReady(channels[u]) < end) {
          const size_t count =
              std::min<size_t>(33, waveforms[u].size() - num_sent[u]);
          num_sent[u] += count;
          StreamingFrontEnd::Accept({&waveforms[u][num_sent[u] - count], count},
                                    num_sent[u] == waveforms[u].size(),
                                    &channels[u]);
        }
        steps.push_back({&channels[u], begin, end});
      }
      const int32 height = end - begin;
      const DeviceMatrix features(stream(), 3 * height, info.FeatureDim(),
                                  "test"),
          ivectors(stream(), 3, info.IvectorDim(), "test");
      front_end.Compute(steps, features, ivectors);
      const Inputs got{ToHost(stream(), features), ToHost(stream(), ivectors)};
      for (int32 u = 0; u < 3; ++u) {
        const MatrixView<const float> frames = expected[u].features;
        for (int32 t = begin; t < end; ++t)
          ASSERT_LT(LargestGap(
                        got.features.View().RowRange(u * height + t - begin, 1),
                        frames.RowRange(std::clamp(t, 0, frames.rows - 1), 1)),
                    0.01)
              << u << ' ' << t;
        ASSERT_LT(LargestGap(got.ivectors.View().RowRange(u, 1),
                             expected[u].ivectors.View().RowRange(n, 1)),
                  0.01)
            << u << ' ' << n;
      }
    }
  }
}

KALDI_TEST_ON_EACH_DEVICE(BatchedFrontEndTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi
