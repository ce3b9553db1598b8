#include "cudapipeline/online-pipeline.h"

#include <future>
#include <map>
#include <thread>

#include "cudapipeline/dynamic-batcher.h"
#include "cudapipeline/segmentation.h"
#include "device/cu-device.h"
#include "testing/expect-error.h"
#include "testing/front-end-samples.h"
#include "testing/on-each-device.h"
#include "testing/search-samples.h"
#include "testing/small-recognizer.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Audio = std::vector<float>;

struct Heard {
  std::vector<SegmentResult> segments;
  std::vector<Hypothesis> hypotheses;
  std::string error;

  std::vector<std::tuple<double, std::string, ArcListing>> Facts() const {
    std::vector<std::tuple<double, std::string, ArcListing>> facts;
    for (const SegmentResult &segment : segments)
      facts.emplace_back(segment.start_seconds, segment.text,
                         Listing(segment.lattice));
    return facts;
  }
};

class OnlinePipelineTest : public OnEachDevice {
 protected:
  OnlinePipelineTest() {
    config_.compute_opts.frame_subsampling_factor = 3;
    config_.compute_opts.frames_per_chunk = 20;
    config_.compute_opts.acoustic_scale = 1;
    config_.decoder_opts.lattice_beam = 3;
    config_.decoder_opts.endpointing_config.silence_phones = "1";
    config_.decoder_opts.endpointing_config.rule5.min_utterance_length = 1.5f;
    config_.num_worker_threads = 2;
  }

  std::unique_ptr<OnlinePipeline> Make(
      const RecognizerModels *models = nullptr) const {
    return std::make_unique<OnlinePipeline>(
        ComputeDevice{GetParam(), MatmulPrecision::kTensorFloat32},
        models ? *models : models_, PhoneLoop(), config_);
  }

  Audio Seconds(float seconds) {
    return RandomAudio(static_cast<int32>(seconds * kSmallSampleRate), &rng_);
  }

  static void Listen(StreamId id, Heard *heard, OnlinePipeline *pipeline) {
    pipeline->Listen(id, [heard](StreamListeners *listeners) {
      listeners->on_hypothesis = [heard](const Hypothesis &hypothesis) {
        heard->hypotheses.push_back(hypothesis);
      };
      listeners->on_segment = [heard](SegmentResult &segment) {
        heard->segments.push_back(std::move(segment));
      };
      listeners->on_error = [heard](const std::string &error) {
        heard->error = error;
      };
    });
  }

  static OnlinePipeline::Chunk ChunkOf(StreamId id, Span<const float> samples,
                                       bool is_first, bool is_last) {
    OnlinePipeline::Chunk chunk{id, is_first, {StreamInput::kAudio, samples}};
    chunk.input.is_last = is_last;
    return chunk;
  }

  // In chunks of up to `most` samples, with a last one that is empty or not.
  std::vector<Heard> Decode(OnlinePipeline *pipeline,
                            const std::vector<Audio> &streams,
                            int32 most = 1 << 30) {
    std::vector<Heard> heard(streams.size());
    std::map<size_t, size_t> num_sent;
    for (size_t i = 0; i < streams.size(); ++i) {
      Listen(i, &heard[i], pipeline);
      num_sent[i] = 0;
    }
    for (bool is_first = true; !num_sent.empty(); is_first = false) {
      std::vector<OnlinePipeline::Chunk> chunks;
      for (auto &[i, sent] : num_sent) {
        const size_t count =
            std::min<size_t>(rng_.Int(0, most), streams[i].size() - sent);
        const bool is_last =
            sent + count == streams[i].size() && rng_.WithProbability(0.5f);
        chunks.push_back(
            ChunkOf(i, {streams[i].data() + sent, count}, is_first, is_last));
        sent += count;
      }
      pipeline->Decode(chunks);
      for (const OnlinePipeline::Chunk &chunk : chunks)
        if (chunk.input.is_last) num_sent.erase(chunk.id);
    }
    pipeline->WaitForResults();
    return heard;
  }

  void ExpectAloneAsInBatches(const RecognizerModels &models,
                              size_t num_others) {
    std::vector<Audio> streams = {
        {},         Seconds(0.01f), Seconds(0.03f), Seconds(0.29f),
        Seconds(4), Seconds(7)};
    const size_t num_checked = streams.size();
    while (streams.size() < num_checked + num_others)
      streams.push_back(Seconds(1));
    const auto pipeline = Make(&models);
    const std::vector<Heard> batched = Decode(pipeline.get(), streams, 900);
    for (size_t i = 0; i < streams.size(); i += i < num_checked ? 1 : 37) {
      SCOPED_TRACE(i);
      ASSERT_EQ(batched[i].error, "");
      ASSERT_TRUE(batched[i].segments.back().is_last);
      EXPECT_EQ(batched[i].Facts(),
                Decode(pipeline.get(), {streams[i]})[0].Facts());
      EXPECT_EQ(batched[i].segments[0].words.empty(),
                batched[i].segments[0].text.empty());
    }
    EXPECT_EQ(batched[0].segments[0].text, "");
    EXPECT_GT(batched[4].segments[0].words.size(), 2u);
    EXPECT_EQ(pipeline->Stats().open_streams, 0);
  }

  Rng rng_{1};
  const RecognizerModels models_ = SmallModels();
  OnlinePipelineConfig config_;
};

TEST_P(OnlinePipelineTest, ResultsDependOnNeitherChunksNorBatch) {
  ExpectAloneAsInBatches(models_, stream().OnGpu() ? 600 : 3);
  config_.reset_on_endpoint = true;
  ExpectAloneAsInBatches(models_, 0);
}

TEST_P(OnlinePipelineTest, FeaturesOnTheHostGiveTheSameWords) {
  const std::vector<Audio> audio = {Seconds(3)};
  const Heard on_device = Decode(Make().get(), audio)[0];
  config_.use_gpu_feature_extraction = false;
  EXPECT_EQ(Decode(Make().get(), audio, 500)[0].segments[0].words,
            on_device.segments[0].words);
}

TEST_P(OnlinePipelineTest, TakesFeaturesThatHaveNoKernel) {
  config_.reset_on_endpoint = true;
  OnlineNnet2FeaturePipelineInfo features = SmallFeatures();
  features.silence_weighting_config = {"1:2:3", 0.01f};
  ExpectAloneAsInBatches(SmallModels(features), 0);
  const std::vector<Audio> audio = {Seconds(3)};
  const RecognizerModels weighted = SmallModels(features);
  config_.use_gpu_feature_extraction = false;
  EXPECT_NE(Decode(Make(&weighted).get(), audio)[0].Facts(),
            Decode(Make().get(), audio)[0].Facts());

  PlpOptions plp;
  plp.frame_opts.samp_freq = kSmallSampleRate;
  plp.mel_opts.num_bins = 12;
  plp.num_ceps = 9;
  features.silence_weighting_config = {};
  features.features = FeatureSpec(plp);
  config_.use_gpu_feature_extraction = true;
  const RecognizerModels with_plp = SmallModels(features);
  EXPECT_NEAR(
      Decode(Make(&with_plp).get(), audio)[0].segments.back().end_seconds, 3,
      0.04);
}

TEST_P(OnlinePipelineTest, EndpointsCutAStreamIntoSegmentsThatJoin) {
  const std::vector<Audio> audio = {Seconds(10)};
  const Heard whole = Decode(Make().get(), audio, 400)[0];
  ASSERT_EQ(whole.segments.size(), 1u);
  EXPECT_TRUE(whole.hypotheses[whole.hypotheses.size() - 2].at_endpoint);
  EXPECT_FALSE(whole.hypotheses[0].at_endpoint);
  EXPECT_EQ(whole.hypotheses.back().text, whole.segments[0].text);

  config_.reset_on_endpoint = true;
  const Heard cut = Decode(Make().get(), audio, 400)[0];
  ASSERT_GE(cut.segments.size(), 6u);
  double end = 0;
  for (size_t i = 0; i < cut.segments.size(); ++i) {
    EXPECT_EQ(cut.segments[i].index, static_cast<int64>(i));
    EXPECT_EQ(cut.segments[i].is_last, i + 1 == cut.segments.size());
    EXPECT_EQ(cut.segments[i].start_seconds,
              std::exchange(end, cut.segments[i].end_seconds));
  }
  EXPECT_EQ(end, whole.segments[0].end_seconds);
  EXPECT_NEAR(end, 10, 0.04);
}

TEST_P(OnlinePipelineTest, ABadStreamEndsWithAnErrorAndHarmsNoOther) {
  std::vector<Audio> streams(3, Seconds(3));
  const auto pipeline = Make();
  const Heard alone = Decode(pipeline.get(), {streams[0]})[0];
  streams[1][3000] = NAN;
  const std::vector<Heard> heard = Decode(pipeline.get(), streams, 700);
  EXPECT_NE(heard[1].error.find("NaN"), std::string::npos);
  ASSERT_EQ(heard[1].segments.size(), 1u);
  EXPECT_EQ(heard[1].segments[0].error, heard[1].error);
  EXPECT_TRUE(heard[1].hypotheses.back().has_failed);
  EXPECT_EQ(heard[0].Facts(), alone.Facts());
  EXPECT_EQ(heard[2].Facts(), alone.Facts());

  Heard unopened, other_rate, thrower;
  Listen(1, &unopened, pipeline.get());
  Listen(2, &other_rate, pipeline.get());
  Listen(3, &thrower, pipeline.get());
  pipeline->Listen(3, [](StreamListeners *listeners) {
    listeners->on_hypothesis = [](const Hypothesis &) {
      KALDI_ERR << "On purpose.";
    };
  });
  std::vector<OnlinePipeline::Chunk> chunks = {
      ChunkOf(1, streams[0], false, true), ChunkOf(2, streams[0], true, true),
      ChunkOf(3, streams[0], true, true)};
  chunks[1].input.samp_freq = 8000;
  pipeline->Decode(chunks);
  pipeline->WaitForResults();
  EXPECT_NE(unopened.error.find("not open"), std::string::npos);
  EXPECT_NE(other_rate.error.find("8000"), std::string::npos);
  EXPECT_EQ(thrower.Facts(), alone.Facts());
  EXPECT_EQ(pipeline->Stats().failed_streams, 3);
  EXPECT_EQ(pipeline->Stats().open_streams, 0);
  chunks[1] = chunks[2];
  KALDI_EXPECT_ERROR(pipeline->Decode(chunks), "two chunks of corr_id #3");
}

TEST_P(OnlinePipelineTest, WhatTheBudgetCostsIsCountedAndNamed) {
  const std::vector<Audio> audio = {Seconds(40)};
  const Heard full = Decode(Make().get(), audio)[0];
  config_.decoder_opts.budget.host_bytes = 100000;
  const Heard narrowed = Decode(Make().get(), audio, 999)[0];
  ASSERT_EQ(narrowed.segments.size(), 1u);
  EXPECT_GT(narrowed.segments[0].num_narrowings, 0);
  EXPECT_EQ(narrowed.segments[0].words, full.segments[0].words);
  EXPECT_LT(narrowed.segments[0].lattice.arcs.size(),
            full.segments[0].lattice.arcs.size());

  config_.decoder_opts.budget.host_bytes = 20000;
  const auto pipeline = Make();
  ::testing::internal::CaptureStderr();
  const Heard cut = Decode(pipeline.get(), audio, 999)[0];
  EXPECT_NE(
      ::testing::internal::GetCapturedStderr().find("corr_id #0 was ended"),
      std::string::npos);
  EXPECT_TRUE(cut.segments[0].was_cut);
  EXPECT_EQ(pipeline->Stats().cut_segments + 1,
            static_cast<int64>(cut.segments.size()));
  EXPECT_EQ(cut.segments.back().end_seconds, full.segments[0].end_seconds);
}

TEST_P(OnlinePipelineTest, ChannelsAreCountedAndCancelled) {
  config_.num_channels = 2;
  const auto pipeline = Make();
  const Audio audio = Seconds(2);
  Heard abandoned, refused;
  Listen(7, &abandoned, pipeline.get());
  Listen(9, &refused, pipeline.get());
  const std::vector chunks = {ChunkOf(7, audio, true, false),
                              ChunkOf(8, audio, true, false),
                              ChunkOf(9, audio, true, true)};
  pipeline->Decode(chunks);
  EXPECT_NE(refused.error.find("--num-channels"), std::string::npos);
  EXPECT_FALSE(pipeline->Open(10));
  EXPECT_TRUE(pipeline->Open(8));
  auto waiter =
      std::async(std::launch::async, [&] { return pipeline->Open(10, 60); });
  pipeline->Cancel(7);
  EXPECT_TRUE(waiter.get());
  // Chunks that were on their way neither fail nor open their streams.
  const std::atomic<bool> withdrawn = true;
  std::vector late = {ChunkOf(7, audio, false, false),
                      ChunkOf(11, audio, true, false)};
  for (OnlinePipeline::Chunk &chunk : late) chunk.withdrawn = &withdrawn;
  pipeline->Decode(late);
  pipeline->WaitForResults();
  EXPECT_TRUE(abandoned.segments.empty());
  EXPECT_EQ(pipeline->Stats().failed_streams, 1);
}

TEST_P(OnlinePipelineTest, AFailureComesAfterTheStreamsSegmentsWhoeverCallsIt) {
  config_.reset_on_endpoint = true;
  config_.num_worker_threads = 1;
  const auto pipeline = Make();
  // More segments than may wait for the one worker.
  const Audio audio = Seconds(40);
  enum Caller { kOwner, kHypothesisListener, kSegmentListener };
  for (const Caller caller : {kOwner, kHypothesisListener, kSegmentListener}) {
    SCOPED_TRACE(caller);
    Heard heard, other;
    Listen(1, &heard, pipeline.get());
    Listen(2, &other, pipeline.get());
    pipeline->Listen(1, [&](StreamListeners *listeners) {
      listeners->on_hypothesis = [&](const Hypothesis &hypothesis) {
        if (caller == kHypothesisListener && hypothesis.at_endpoint)
          pipeline->Fail(1, "Enough.");
      };
      listeners->on_segment = [&](SegmentResult &segment) {
        if (caller == kSegmentListener && segment.index == 0) {
          std::this_thread::sleep_for(std::chrono::milliseconds(200));
          pipeline->Fail(2, "Not you either.");
          pipeline->Fail(1, "Enough.");
        }
        heard.segments.push_back(std::move(segment));
      };
    });
    pipeline->Decode(std::vector{ChunkOf(1, audio, true, false)});
    if (caller == kOwner) pipeline->Fail(1, "Enough.");
    pipeline->WaitForResults();
    ASSERT_GE(heard.segments.size(), 2u);
    const SegmentResult &last = heard.segments.back();
    EXPECT_EQ(last.error, "Enough.");
    EXPECT_TRUE(last.is_last);
    EXPECT_EQ(last.index + 1, static_cast<int64>(heard.segments.size()));
    EXPECT_EQ(last.start_seconds, heard.segments[last.index - 1].end_seconds);
    EXPECT_EQ(other.segments.size(), caller == kSegmentListener ? 1u : 0u);
    EXPECT_EQ(pipeline->Stats().open_streams, 0);
  }
}

TEST_P(OnlinePipelineTest, ThreadsDecodeSideBySideAndCancelEachOthersStreams) {
  const auto pipeline = Make();
  const Audio audio = Seconds(1);
  const Heard expected = Decode(pipeline.get(), {audio})[0];
  std::vector<Heard> heard(12);
  std::vector<std::future<void>> threads;
  for (size_t first = 0; first < 3; ++first) {
    threads.push_back(std::async(std::launch::async, [&, first] {
      for (size_t id = first; id < heard.size(); id += 3) {
        Listen(id, &heard[id], pipeline.get());
        for (size_t sent = 0; sent < audio.size(); sent += 500) {
          // All start stream 99 again and again.
          pipeline->Decode(
              std::vector{ChunkOf(id, {&audio[sent], 500}, sent == 0,
                                  sent + 500 == audio.size()),
                          ChunkOf(99, audio, true, true)});
          pipeline->Cancel(99);
        }
      }
    }));
  }
  for (std::future<void> &thread : threads) thread.get();
  pipeline->WaitForResults();
  for (const Heard &one : heard) EXPECT_EQ(one.Facts(), expected.Facts());
  EXPECT_EQ(pipeline->Stats().failed_streams, 0);
}

TEST_P(OnlinePipelineTest, PipelinesOverlapAndEndWithStreamsOpen) {
  const std::vector<Audio> audio = {Seconds(3)};
  const Heard expected = Decode(Make().get(), audio)[0];
  const auto live_bytes = [this] {
    return stream().OnGpu()
               ? CuDevice::Instantiate().Allocator().Stats().live_bytes
               : 0;
  };
  const size_t before = live_bytes();
  std::vector<std::future<void>> users;
  for (int user = 0; user < 3; ++user) {
    users.push_back(std::async(std::launch::async, [&] {
      for (int life = 0; life < 2; ++life) {
        Heard heard;
        const auto pipeline = Make();
        DynamicBatcher batcher({}, pipeline.get());
        Listen(1, &heard, pipeline.get());
        batcher.Push(1, true, true, audio[0]);
        batcher.Push(2, true, false, audio[0]);
        batcher.WaitForCompletion();
        EXPECT_EQ(heard.Facts(), expected.Facts());
        batcher.Push(3, true, false, audio[0]);
      }
    }));
  }
  for (std::future<void> &user : users) user.get();
  EXPECT_EQ(live_bytes(), before);
}

TEST_P(OnlinePipelineTest, TheBatcherServesManyThreadsThroughFewChannels) {
  config_.max_batch_size = 2;
  config_.num_channels = 4;
  const auto pipeline = Make();
  const Audio audio = Seconds(2);
  const Heard expected = Decode(pipeline.get(), {audio})[0];
  DynamicBatcher batcher({1e-4, 1 << 20}, pipeline.get());
  std::vector<Heard> heard(12);
  std::vector<std::future<void>> clients;
  for (size_t id = 0; id < heard.size(); ++id) {
    clients.push_back(std::async(std::launch::async, [&, id] {
      Listen(id, &heard[id], pipeline.get());
      for (size_t first = 0; first < audio.size(); first += 250)
        batcher.Push(id, first == 0, first + 250 == audio.size(),
                     {&audio[first], 250});
    }));
  }
  for (std::future<void> &client : clients) client.get();
  batcher.WaitForCompletion();
  for (const Heard &one : heard) EXPECT_EQ(one.Facts(), expected.Facts());
}

TEST_P(OnlinePipelineTest, FullQueuesPushBackAndNeverJam) {
  config_.max_batch_size = 1;
  config_.num_channels = 2;
  const auto pipeline = Make();
  const int32 piece = pipeline->SamplesPerChunk();
  DynamicBatcher batcher({0, 4 * piece}, pipeline.get());
  const Audio audio = Seconds(20);
  int most_pending = 0;
  pipeline->Listen(1, [&](StreamListeners *listeners) {
    listeners->on_hypothesis = [&](const Hypothesis &) {
      most_pending = std::max(most_pending, batcher.NumPending(1));
    };
  });
  batcher.Push(1, true, false, audio);
  batcher.Push(2, true, false, Span<const float>(audio).Range(0, piece));
  // Only this thread could end the first two.
  Heard starved, patient;
  Listen(3, &starved, pipeline.get());
  batcher.Push(3, true, true, audio);
  EXPECT_NE(starved.error.find("--num-channels"), std::string::npos);
  Listen(4, &patient, pipeline.get());
  batcher.Push(4, true, true, Span<const float>(audio).Range(0, piece));
  batcher.WaitForCompletion();
  EXPECT_LE(most_pending, 5);
  EXPECT_EQ(batcher.NumPending(4), 1);
  batcher.Cancel(2);
  batcher.WaitForCompletion();
  EXPECT_EQ(patient.segments.size(), 1u);
  EXPECT_EQ(patient.error, "");
}

KALDI_TEST_ON_EACH_DEVICE(OnlinePipelineTest);

TEST(SegmentationTest, SegmentsCoverARecordingAndShareOutItsWords) {
  const auto starts = [](double seconds, double min_length) {
    std::vector<double> all;
    double border = -std::numeric_limits<double>::infinity();
    const auto num_samples = static_cast<int64>(100 * seconds);
    for (const SampleSegment &segment :
         CutIntoSegments({true, 20, 1, min_length}, num_samples, 100)) {
      EXPECT_EQ(segment.num_samples,
                std::min<int64>(2000, num_samples - segment.first_sample));
      EXPECT_EQ(segment.place.words_from + 0.25,
                std::exchange(border, segment.place.words_until));
      all.push_back(segment.place.start);
    }
    EXPECT_TRUE(std::isinf(border));
    return all;
  };
  EXPECT_EQ(starts(0, 1), std::vector<double>{0});
  EXPECT_EQ(starts(20, 1), std::vector<double>{0});
  EXPECT_EQ(starts(39.5, 1), (std::vector<double>{0, 19, 38}));
  EXPECT_EQ(starts(39.5, 2), (std::vector<double>{0, 19}));
  EXPECT_EQ(SegmentKey("a", 19), "a-19");
  EXPECT_EQ(SegmentKey("a", 1234567.89), "a-1234567.89");
  KALDI_EXPECT_ERROR((SegmentationOptions{true, 5, 5}.Check()),
                     "--segment-overlap");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
