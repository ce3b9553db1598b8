// The batched search for streams of any length.
//
// Between chunks a channel holds on the device only its tokens and the pruned
// links of about its last second. Older links go to the host, which loses
// nothing; only the host's budget can narrow a lattice.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cudadecoder/running-best-path.h"
#include "cudadecoder/task-runner.h"

namespace kaldi {
inline namespace cortado {

struct ChannelBudget {
  // Bytes of links, between chunks.
  int64 device_bytes = int64{2} << 20;
  int64 host_bytes = int64{16} << 20;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if a value is out of range.
  void Check() const;
};

// Why a channel has failed, as a clause; null if it has not.
const char *ProblemOf(SearchChannel::Status status);

// It belongs to the StreamingSearch that first takes it, and must not outlive
// that. Destroying it releases all that it holds.
class StreamingChannel {
 public:
  // Never kFinished. A channel that has failed keeps its earlier frames.
  SearchChannel::Status GetStatus() const {
    return search::StatusOf(memory_.progress);
  }
  int64 NumFramesDecoded() const {
    return num_frames_gone_ +
           std::max<int64>(0, int64{memory_.progress.num_frames} - 1);
  }
  // As of the last trace.
  RunningBestPath &BestPath() { return path_; }
  const RunningBestPath &BestPath() const { return path_; }
  const LinkHistory &History() const { return history_; }
  size_t DeviceBytes() const { return memory_.Bytes(); }
  size_t HostBytes() const { return history_.Bytes() + path_.Bytes(); }

 private:
  friend class StreamingSearch;
  search::ChannelMemory memory_;
  LinkHistory history_;
  RunningBestPath path_;
  int64 num_frames_gone_ = 0;
  int32 num_unpruned_frames_ = 0;
};

// One thread at a time. Each call takes a channel at most once.
class StreamingSearch {
 public:
  struct Chunk {
    StreamingChannel *channel;
    // As for BatchedSearch.
    MatrixView<const float> scores;
  };
  struct TraceRequest {
    StreamingChannel *channel;
    // The path ends in a final state, if one is active.
    bool uses_finals;
  };

  // `stream` and `graph` must outlive this object, and `graph` the histories
  // too. `is_silence` is by transition id, and may be empty.
  StreamingSearch(const Stream &stream, const SearchGraph &graph,
                  const BatchedSearchOptions &options,
                  const ChannelBudget &budget,
                  std::vector<bool> is_silence = {});

  // A channel that fails harms no other, and its later chunks are skipped.
  void AdvanceAndWait(Span<const Chunk> chunks);
  // Brings each channel's BestPath() up to date.
  void TraceAndWait(Span<const TraceRequest> requests);
  // Each channel's whole past, ready for Finish(). The channel either goes on,
  // or releases everything and is then as new.
  enum ChannelFate { kKeepChannels, kReleaseChannels };
  std::vector<LinkHistory> HistoriesToHost(
      Span<StreamingChannel *const> channels, ChannelFate fate);

 private:
  // The first frames and links of a channel, on their way to a history.
  struct Shipment {
    const StreamingChannel *channel;
    search::Extent count;
    LinkHistory *history;
  };

  void StepAndWait(Span<const Chunk> chunks);
  void StartAndWait(Span<StreamingChannel *const> channels);
  void ShipAndWait(const std::vector<Shipment> &shipments);

  const Stream &stream_;
  const SearchGraph &graph_;
  const search::Launch host_launch_;
  const ChannelBudget budget_;
  const std::vector<bool> is_silence_;
  search::TaskRunner runner_;
  PinnedBuffer<char> staging_;
};

}  // namespace cortado
}  // namespace kaldi
