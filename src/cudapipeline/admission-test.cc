// Admission and exhaustion, with host memory standing in for a small card.

#include <gtest/gtest.h>

#include <future>

#include "cudapipeline/dynamic-batcher.h"
#include "cudapipeline/online-pipeline.h"
#include "cudapipeline/stream-memory.h"
#include "cudapipeline/stream-simulation.h"
#include "device/cu-allocator.h"
#include "device/host-memory.h"
#include "testing/front-end-samples.h"
#include "testing/small-recognizer.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr size_t kCardBytes = size_t{64} << 20;

class AdmissionTest : public ::testing::Test {
 protected:
  static OnlinePipelineConfig Config() {
    OnlinePipelineConfig config;
    config.compute_opts.frame_subsampling_factor = 3;
    config.compute_opts.acoustic_scale = 1;
    config.decoder_opts.lattice_beam = 3;
    config.decoder_opts.budget.device_bytes = 4 << 20;
    config.num_worker_threads = 2;
    config.CheckAndFixConfigs();
    return config;
  }

  AdmissionTest() {
    for (StreamId id = 0; id < heard_.size(); ++id) {
      pipeline_.Listen(id, [&](StreamListeners *listeners) {
        listeners->on_error =
            [](const std::string & /*which the segment has*/) {};
        listeners->on_segment = [this, id](SegmentResult &segment) {
          heard_[id] = segment.error.empty() ? segment.text : segment.error;
        };
      });
    }
  }

  // Half of the audio.
  OnlinePipeline::Chunk ChunkOf(StreamId id, bool is_first) const {
    const size_t half = audio_.size() / 2;
    OnlinePipeline::Chunk chunk{
        id,
        is_first,
        {StreamInput::kAudio, {&audio_[is_first ? 0 : half], half}}};
    chunk.input.is_last = !is_first;
    return chunk;
  }
  void Decode(StreamId first, StreamId end, bool is_first) {
    std::vector<OnlinePipeline::Chunk> chunks;
    for (StreamId id = first; id < end; ++id)
      chunks.push_back(ChunkOf(id, is_first));
    pipeline_.Decode(chunks);
    pipeline_.WaitForResults();
  }

  Rng rng_{1};
  const std::vector<float> audio_ = RandomAudio(4000, &rng_);
  const RecognizerModels models_ = SmallModels();
  HostMemory card_{kCardBytes};
  CuMemoryAllocator allocator_{&card_, {}};
  std::vector<std::string> heard_{30};
  OnlinePipeline pipeline_{
      {DeviceKind::kCpu, MatmulPrecision::kFloat32, &allocator_},
      models_,
      PhoneLoop(),
      Config()};
  const size_t idle_bytes_ = allocator_.Stats().live_bytes;
};

TEST_F(AdmissionTest, StreamsBeyondTheMemoryAreRefusedAndHarmNoOther) {
  Decode(0, 1, true);
  Decode(0, 1, false);
  ASSERT_NE(heard_[0], "");
  Decode(1, heard_.size(), true);
  const auto num_open = static_cast<StreamId>(pipeline_.Stats().open_streams);
  ASSERT_GE(num_open, 5u);
  ASSERT_LT(num_open, 16u);
  // A neighbour takes every byte that is left.
  std::vector<void *> rest;
  while (void *memory = allocator_.TryAllocate(1 << 14, nullptr, "neighbour"))
    rest.push_back(memory);
  const int64 num_allocations = allocator_.Stats().num_allocations;
  Decode(1, 1 + num_open, false);
  EXPECT_EQ(allocator_.Stats().num_allocations, num_allocations);
  for (void *memory : rest) allocator_.Free(memory);
  for (StreamId id = 1; id < heard_.size(); ++id) {
    if (id <= num_open) {
      EXPECT_EQ(heard_[id], heard_[0]);
    } else {
      EXPECT_NE(heard_[id].find("no memory for a stream"), std::string::npos);
    }
  }
  EXPECT_EQ(pipeline_.Stats().lost_to_memory,
            static_cast<int64>(heard_.size() - 1 - num_open));
  EXPECT_EQ(allocator_.Stats().live_bytes, idle_bytes_);
}

TEST_F(AdmissionTest, OpeningWaitsForMemory) {
  StreamId id = 0;
  while (pipeline_.Open(id)) ++id;
  EXPECT_FALSE(pipeline_.Open(id, 0.05));
  auto waiter =
      std::async(std::launch::async, [&] { return pipeline_.Open(id, 60); });
  pipeline_.Cancel(0);
  EXPECT_TRUE(waiter.get());
  EXPECT_EQ(pipeline_.Stats().failed_streams, 0);
}

TEST_F(AdmissionTest, TheBatchersStreamsWaitOrAreRefusedAsAsked) {
  for (const bool waits : {true, false}) {
    DynamicBatcher batcher({0, 1 << 20, waits}, &pipeline_);
    const StreamId first = waits ? 0 : 100;
    for (const bool is_first : {true, false})
      for (StreamId id = first; id < first + heard_.size(); ++id)
        batcher.Push(id, is_first, !is_first,
                     ChunkOf(id, is_first).input.samples);
    batcher.WaitForCompletion();
    EXPECT_EQ(pipeline_.Stats().lost_to_memory > 10, !waits);
    EXPECT_EQ(pipeline_.Stats().failed_streams,
              pipeline_.Stats().lost_to_memory);
    EXPECT_EQ(allocator_.Stats().live_bytes, idle_bytes_);
  }
  EXPECT_EQ(heard_, std::vector(heard_.size(), heard_[0]));
}

TEST_F(AdmissionTest, TheSimulationsStreamsWaitOrAreRefusedAsAsked) {
  const std::vector<Recording> recordings = {
      {"a", WaveData(kSmallSampleRate, Matrix<float>(MatrixView<const float>(
                                           audio_.data(), 1, 4000)))}};
  StreamSimulationOptions options;
  options.real_time = false;
  for (StreamId id = 0; id < heard_.size(); ++id) pipeline_.Cancel(id);
  EXPECT_EQ(
      SimulateStreams(options, recordings, 40, &pipeline_, nullptr).size(),
      40u);
  options.waits_for_room = false;
  const size_t num_decoded =
      SimulateStreams(options, recordings, 40, &pipeline_, nullptr).size();
  EXPECT_LT(num_decoded, 20u);
  EXPECT_EQ(pipeline_.Stats().lost_to_memory,
            static_cast<int64>(40 - num_decoded));
}

TEST(StreamMemoryTest, TheEstimateFollowsTheBudgetAndTheFlags) {
  const RecognizerModels models = SmallModels();
  OnlinePipelineConfig config;
  config.compute_opts.frame_subsampling_factor = 3;
  config.CheckAndFixConfigs();
  const auto estimate = [&](const char *limit) {
    CuAllocatorOptions options;
    options.memory_limit = limit;
    return EstimateStreamMemory(models, PhoneLoop(), config,
                                MatmulPrecision::kFloat16, options,
                                size_t{80} << 30);
  };
  const StreamMemory small = estimate("1G"), large = estimate("8G");
  EXPECT_LT(small.fixed_bytes, size_t{1} << 29);
  EXPECT_GT(large.fixed_bytes, small.fixed_bytes);
  EXPECT_NEAR(static_cast<double>(large.fixed_bytes +
                                  large.num_streams * large.bytes_for_a_stream),
              0x1p33, 0x1p26);
  config.decoder_opts.budget.device_bytes += 1 << 20;
  EXPECT_EQ(estimate("8G").bytes_for_a_stream,
            large.bytes_for_a_stream + (1 << 20));
  EXPECT_THROW(estimate("2M"), OutOfMemoryError);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
