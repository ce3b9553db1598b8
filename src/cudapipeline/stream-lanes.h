// What a streaming pipeline has on its device: the graph, the network, the
// memory of its streams, and a few decoders, its lanes, any of which can take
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
class StreamLanes {
 public:
  using Graph = std::variant<const FlatFst *, const LookaheadFst *>;

  // `models` and `config` must outlive this object, and `config` has been
  // checked. Throws if the graph does not fit the models. An estimate, on a
  // stand-in, gives the kind of device that it stands for.
  StreamLanes(const ComputeDevice &device, const RecognizerModels &models,
              Graph graph, const OnlinePipelineConfig &config,
              std::optional<DeviceKind> estimated = {});

  int32 Size() const { return static_cast<int32>(lanes_.size()); }
  // For what all have in common.
  const StreamDecoder &Any() const { return *lanes_[0]; }
  // For StreamDecoder::NewChannel(). Null if there is no room.
  BlockPool::Block TryTakeChannelMemory() { return channel_memory_->TryTake(); }

  // As for StreamDecoder, on the first lane that is free.
  bool AdvanceAndWait(Span<StreamDecoder::Job> jobs);
  void RunAfter(const Event &event) const;

 private:
  // Sets one of the two graphs.
  decltype(StreamDecoder::Setup::graph) LayOut(
      Graph graph, const TransitionModel &transitions,
      const OnlinePipelineConfig &config);
  int32 NumLanes(size_t lane_bytes) const;
  std::unique_ptr<StreamDecoder> NewLane() const;

  const Stream stream_;
  std::optional<SearchGraph> static_graph_;
  std::optional<LookaheadGraph> lookahead_graph_;
  const StreamDecoder::Setup setup_;
  // On the CPU, all but the first are null until they are needed.
  std::vector<std::unique_ptr<StreamDecoder>> lanes_;
  // What cuBLASLt would have on the device that an estimate is for.
  DeviceBuffer<char> workspaces_;
  std::optional<BlockPool> channel_memory_;
  std::mutex mutex_;
  std::condition_variable lane_freed_;
  std::vector<size_t> free_lanes_;
};

}  // namespace cortado
}  // namespace kaldi
