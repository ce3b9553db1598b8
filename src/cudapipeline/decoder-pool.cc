#include "cudapipeline/decoder-pool.h"

#include <algorithm>

#include "device/cu-allocator.h"
#include "hmm/hmm-utils.h"
#include "util/thread-pool.h"

namespace kaldi {
inline namespace cortado {

decltype(StreamDecoder::Setup::graph) DecoderPool::LayOut(
    Graph graph, const TransitionModel &transitions,
    const OnlinePipelineConfig &config) {
  if (const auto *const *parts = std::get_if<const LookaheadFst *>(&graph))
    return &lookahead_graph_.emplace(**parts, transitions, config);
  const FlatFst &fst = *std::get<const FlatFst *>(graph);
  CheckGraphFitsModel(fst, transitions);
  return &static_graph_.emplace(stream_, fst,
                                transitions.TransitionIdToPdfArray());
}

DecoderPool::DecoderPool(const ComputeDevice &device,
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
  decoders_.push_back(NewDecoder());
  decoders_.resize(
      NumDecoders(std::max(live_bytes(), before) - before + workspace_bytes));
  workspaces_ = {stream_, decoders_.size() * workspace_bytes,
                 Blas::kWorkspaceOwner};
  if (allocator)
    ThreadPool(Size() - 1).ParallelFor(decoders_.size() - 1, [this](size_t i) {
      decoders_[i + 1] = NewDecoder();
    });
  for (size_t i = decoders_.size(); i > 0; --i) free_decoders_.push_back(i - 1);
  // Mapping a card's memory is slow, so that is done for many streams at once.
  constexpr int32 kStreamsInASlab = 64;
  channel_memory_.emplace(
      stream_, Any().ChannelBytes(),
      allocator ? std::min(kStreamsInASlab, config.num_channels) : 1,
      "stream channels");
}

std::unique_ptr<StreamDecoder> DecoderPool::NewDecoder() const {
  auto decoder = std::make_unique<StreamDecoder>(setup_);
  if (stream_.OnGpu()) decoder->WarmUp();
  return decoder;
}

// On a GPU, a decoder does the host's part of a step while others do the
// device's. Decoders leave at least half of the budget to the streams.
int32 DecoderPool::NumDecoders(size_t decoder_bytes) const {
  constexpr int32 kFewest = 2, kMost = 8, kStreamsForADecoder = 2000;
  const OnlinePipelineConfig &config = setup_.config;
  int32 wanted = config.num_worker_threads;
  if (setup_.sized_for == DeviceKind::kGpu)
    wanted =
        std::min(kMost, config.num_decoder_copy_threads > 0
                            ? config.num_decoder_copy_threads
                            : std::max(kFewest, 1 + (config.num_channels - 1) /
                                                        kStreamsForADecoder));
  const CuMemoryAllocator *allocator = setup_.device.Allocator();
  if (!allocator || decoder_bytes == 0) return wanted;
  return static_cast<int32>(std::clamp<size_t>(
      allocator->BudgetBytes() / 2 / decoder_bytes, 1, wanted));
}

bool DecoderPool::AdvanceAndWait(Span<StreamDecoder::Job> jobs) {
  std::unique_lock<std::mutex> lock(mutex_);
  decoder_freed_.wait(lock, [this] { return !free_decoders_.empty(); });
  const size_t taken = free_decoders_.back();
  if (!decoders_[taken]) decoders_[taken] = NewDecoder();
  free_decoders_.pop_back();
  lock.unlock();
  const auto give_back = [&](StreamDecoder * /*decoder*/) {
    lock.lock();
    free_decoders_.push_back(taken);
    decoder_freed_.notify_one();
  };
  const std::unique_ptr<StreamDecoder, decltype(give_back)> decoder(
      decoders_[taken].get(), give_back);
  return decoder->AdvanceAndWait(jobs);
}

void DecoderPool::RunAfter(const Event &event) const {
  if (!stream_.OnGpu()) return;
  for (const auto &decoder : decoders_) decoder->GetStream().RunAfter(event);
}

}  // namespace cortado
}  // namespace kaldi
