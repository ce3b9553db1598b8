// What a streaming pipeline has on its device: the graph, the network, the
// memory of its streams, and a few decoders, any of which can take
// any stream.

#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "cudapipeline/stream-decoder.h"
#include "device/block-pool.h"

namespace kaldi {
inline namespace cortado {

// Thread-safe.
class DecoderPool {
 public:
  using Graph = std::variant<const FlatFst *, const LookaheadFst *>;

  // `models` and `config` must outlive this object, and `config` has been
  // checked. Throws if the graph does not fit the models. An estimate, on a
  // stand-in, gives the kind of device that it stands for.
  DecoderPool(const ComputeDevice &device, const RecognizerModels &models,
              Graph graph, const OnlinePipelineConfig &config,
              std::optional<DeviceKind> estimated = {});

  int32 Size() const { return static_cast<int32>(decoders_.size()); }
  // For what all have in common.
  const StreamDecoder &Any() const { return *decoders_[0]; }
  // For StreamDecoder::NewChannel(). Null if there is no room.
  BlockPool::Block TryTakeChannelMemory() { return channel_memory_->TryTake(); }

  // As for StreamDecoder, on the first decoder that is free.
  bool AdvanceAndWait(Span<StreamDecoder::Job> jobs);
  void RunAfter(const Event &event) const;

 private:
  // Sets one of the two graphs.
  decltype(StreamDecoder::Setup::graph) LayOut(
      Graph graph, const TransitionModel &transitions,
      const OnlinePipelineConfig &config);
  int32 NumDecoders(size_t decoder_bytes) const;
  std::unique_ptr<StreamDecoder> NewDecoder() const;

  const Stream stream_;
  std::optional<SearchGraph> static_graph_;
  std::optional<LookaheadGraph> lookahead_graph_;
  const StreamDecoder::Setup setup_;
  // On the CPU, all but the first are null until they are needed.
  std::vector<std::unique_ptr<StreamDecoder>> decoders_;
  // What cuBLASLt would have on the device that an estimate is for.
  DeviceBuffer<char> workspaces_;
  std::optional<BlockPool> channel_memory_;
  std::mutex mutex_;
  std::condition_variable decoder_freed_;
  std::vector<size_t> free_decoders_;
};

}  // namespace cortado
}  // namespace kaldi
