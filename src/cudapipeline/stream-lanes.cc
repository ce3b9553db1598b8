#include "cudapipeline/stream-lanes.h"

#include <algorithm>

#include "device/cu-allocator.h"
#include "hmm/hmm-utils.h"
#include "util/thread-pool.h"

namespace kaldi {
inline namespace cortado {

decltype(StreamDecoder::Setup::graph) StreamLanes::LayOut(
    Graph graph, const TransitionModel &transitions,
    const OnlinePipelineConfig &config) {
  if (const auto *const *parts = std::get_if<const LookaheadFst *>(&graph))
    return &lookahead_graph_.emplace(**parts, transitions, config);
  const FlatFst &fst = *std::get<const FlatFst *>(graph);
  CheckGraphFitsModel(fst, transitions);
  return &static_graph_.emplace(stream_, fst,
                                transitions.TransitionIdToPdfArray());
}

StreamLanes::StreamLanes(const ComputeDevice &device,
                         const RecognizerModels &models, Graph graph,
                         const OnlinePipelineConfig &config,
                         std::optional<DeviceKind> estimated)
    : stream_(device.NewStream()),
      setup_{device,
             models,
             LayOut(graph, models.transitions, config),
             config,
             StreamingScorer::UploadAndWait(stream_, device.precision, models,
                                            config),
             estimated.value_or(device.kind)} {
  const CuMemoryAllocator *allocator = device.Allocator();
  const auto live_bytes = [allocator] {
    return allocator ? allocator->Stats().live_bytes : 0;
  };
  // The network has one, and the i-vectors another.
  const size_t workspace_bytes =
      estimated == DeviceKind::kGpu
          ? (models.features.use_ivectors ? 2 : 1) * Blas::kGpuWorkspaceBytes
          : 0;
  const size_t before = live_bytes();
  lanes_.push_back(NewLane());
  lanes_.resize(
      NumLanes(std::max(live_bytes(), before) - before + workspace_bytes));
  workspaces_ = {stream_, lanes_.size() * workspace_bytes,
                 Blas::kWorkspaceOwner};
  if (allocator)
    ThreadPool(Size() - 1).ParallelFor(lanes_.size() - 1, [this](size_t i) {
      lanes_[i + 1] = NewLane();
    });
  for (size_t lane = lanes_.size(); lane > 0; --lane)
    free_lanes_.push_back(lane - 1);
  // Mapping a card's memory is slow, so that is done for many streams at once.
  constexpr int32 kStreamsInASlab = 64;
  channel_memory_.emplace(
      stream_, Any().ChannelBytes(),
      allocator ? std::min(kStreamsInASlab, config.num_channels) : 1,
      "stream channels");
}

std::unique_ptr<StreamDecoder> StreamLanes::NewLane() const {
  auto lane = std::make_unique<StreamDecoder>(setup_);
  if (stream_.OnGpu()) lane->WarmUp();
  return lane;
}

// On a GPU, a lane does the host's part of a step while others do the device's.
// Lanes leave at least half of the budget to the streams.
int32 StreamLanes::NumLanes(size_t lane_bytes) const {
  constexpr int32 kFewest = 2, kMost = 8, kStreamsForALane = 2000;
  const OnlinePipelineConfig &config = setup_.config;
  int32 wanted = config.num_worker_threads;
  if (setup_.sized_for == DeviceKind::kGpu)
    wanted =
        std::min(kMost, config.num_decoder_copy_threads > 0
                            ? config.num_decoder_copy_threads
                            : std::max(kFewest, 1 + (config.num_channels - 1) /
                                                        kStreamsForALane));
  const CuMemoryAllocator *allocator = setup_.device.Allocator();
  if (!allocator || lane_bytes == 0) return wanted;
  return static_cast<int32>(
      std::clamp<size_t>(allocator->BudgetBytes() / 2 / lane_bytes, 1, wanted));
}

bool StreamLanes::AdvanceAndWait(Span<StreamDecoder::Job> jobs) {
  std::unique_lock<std::mutex> lock(mutex_);
  lane_freed_.wait(lock, [this] { return !free_lanes_.empty(); });
  const size_t lane = free_lanes_.back();
  if (!lanes_[lane]) lanes_[lane] = NewLane();
  free_lanes_.pop_back();
  lock.unlock();
  const auto give_back = [&](StreamDecoder * /*decoder*/) {
    lock.lock();
    free_lanes_.push_back(lane);
    lane_freed_.notify_one();
  };
  const std::unique_ptr<StreamDecoder, decltype(give_back)> decoder(
      lanes_[lane].get(), give_back);
  return decoder->AdvanceAndWait(jobs);
}

void StreamLanes::RunAfter(const Event &event) const {
  if (!stream_.OnGpu()) return;
  for (const auto &lane : lanes_) lane->GetStream().RunAfter(event);
}

}  // namespace cortado
}  // namespace kaldi
