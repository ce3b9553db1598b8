// The batched search for streams of any length.
//
// Between chunks a channel keeps its tokens, and the pruned links of about its
// last second, in a block of device memory of one fixed size. What does not fit
// goes to the host, which loses nothing; only the host's budget can narrow a
// lattice. It is searched in a workspace that all channels share, so none ever
// asks the device for more.

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cudadecoder/link-history.h"
#include "cudadecoder/running-best-path.h"
#include "cudadecoder/task-runner.h"
#include "device/channel-block.h"

namespace kaldi {
inline namespace cortado {

struct ChannelBudget {
  // Between chunks.
  int64 device_bytes = int64{512} << 10;
  int64 host_bytes = int64{16} << 20;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if a value is out of range.
  void Check() const;
  // The size of a channel's block.
  size_t BlockBytes() const;
};

// Why a channel has failed, as a clause; null if it has not.
const char *ProblemOf(SearchChannel::Status status);

// It may pass between searches that have the same device, graph and settings,
// and must not outlive the first. Destroying it releases all that it holds.
class StreamingChannel {
 public:
  StreamingChannel() = default;
  // With ChannelBudget::BlockBytes() that the caller keeps for it.
  explicit StreamingChannel(char *memory) : block_(memory) {}

  // Makes it as new.
  void Restart();
  // Before its first chunk; null for none.
  void SetBoosts(std::shared_ptr<const WordBoosts> boosts) {
    boosts_ = std::move(boosts);
  }

  // Never kFinished. A channel that has failed keeps its earlier frames.
  SearchChannel::Status GetStatus() const {
    return search::StatusOf(progress_);
  }
  int64 NumFramesDecoded() const {
    return num_frames_gone_ +
           std::max<int64>(0, int64{progress_.num_frames} - 1);
  }
  // As of the last trace.
  RunningBestPath &BestPath() { return path_; }
  const RunningBestPath &BestPath() const { return path_; }
  const LinkHistory &History() const { return history_; }
  // In use, of its block.
  size_t DeviceBytes() const {
    return IsOnHost() ? 0 : search::InUse(progress_).Bytes();
  }
  size_t HostBytes() const {
    return history_.Bytes() + path_.Bytes() + overflow_.size();
  }

 private:
  friend class StreamingSearch;
  bool IsOnHost() const { return !overflow_.empty(); }

  // The arrays of `progress_` are in the first, or in the second if they do not
  // fit there or were searched on the host.
  ChannelBlock block_;
  std::vector<char> overflow_;
  search::Progress progress_{};
  // What its next chunk is searched in, and the chunks since that changed.
  search::Extent room_;
  int32 num_steps_in_room_ = 0;
  // Each chunk takes them to the workspace.
  std::shared_ptr<const WordBoosts> boosts_;
  LinkHistory history_;
  RunningBestPath path_;
  int64 num_frames_gone_ = 0;
  int32 num_unpruned_frames_ = 0;
};

// One thread at a time. Each call takes a channel at most once, and leaves no
// work on it queued.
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

  // The workspace that a channel's chunk gets, unless its search is wide.
  static size_t UsualWorkspaceBytes(const BatchedSearchOptions &options);
  // Takes now the workspace for so many such chunks at once, and never more.
  void ReserveWorkspace(int32 num_chunks);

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
  struct Job {
    StreamingChannel *channel;
    MatrixView<const float> scores;
    bool settles;

    search::Extent Capacity() const;
    size_t WorkspaceBytes() const;
  };
  // Some of a channel's arrays, on their way to the host.
  struct Shipment {
    search::Transfer transfer;
    std::function<void(const search::Memory &)> receive;
  };

  search::Memory PlaceOf(StreamingChannel *channel) const;
  void StepAndWait(Span<const Chunk> chunks);
  // These two return the jobs that need more room, and leave their channels as
  // they were. `on` is this search's stream, or else the host's.
  std::vector<Job> SearchAndWait(const Stream &on, char *workspace,
                                 const std::vector<Job> &jobs);
  std::vector<Job> SearchOnHost(Job job);
  void Load(const Stream &on, StreamingChannel *channel,
            const search::Memory &to, search::ChannelMover *mover) const;
  void Park(const Stream &on, const search::Task &task,
            StreamingChannel *channel, search::ChannelMover *mover,
            std::vector<Shipment> *shipments) const;
  void StartAndWait(Span<StreamingChannel *const> channels);
  // Also runs what `mover` already has.
  void ShipAndWait(const Stream &on, search::ChannelMover *mover,
                   const std::vector<Shipment> &shipments);

  const Stream &stream_;
  const SearchGraph &graph_;
  const search::Launch host_launch_;
  const ChannelBudget budget_;
  const std::vector<bool> is_silence_;
  const search::Extent usual_room_;
  const size_t usual_workspace_bytes_;
  size_t most_workspace_bytes_;
  DeviceBuffer<char> workspace_;
  PinnedBuffer<search::Task> tasks_;
  PinnedBuffer<char> staging_;
  Event done_;
};

}  // namespace cortado
}  // namespace kaldi
