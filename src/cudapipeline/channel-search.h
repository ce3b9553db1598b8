// The search as a StreamDecoder uses it: on the device for a static graph, or
// on CPU threads for a lookahead graph.

#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cudadecoder/streaming-search.h"
#include "cudapipeline/stream-input.h"

namespace kaldi {
inline namespace cortado {

// What a segment's search leaves.
struct SearchedSegment {
  // What was lost to the budget.
  int32 num_narrowings = 0;
  float lattice_beam = 0;
  bool was_cut = false;
  // If it was wanted. Call it once, on any thread.
  std::function<RawLattice(bool *reached_final)> lattice;
};

// One thread at a time. Each call takes a channel at most once, and leaves no
// work on it queued.
class ChannelSearch {
 public:
  struct Failure {
    // Empty if the search has not failed.
    std::string error;
    bool lacked_memory = false;
  };
  static Failure FailureOf(SearchChannel::Status status) {
    const char *problem = ProblemOf(status);
    if (!problem) return {};
    return {std::string("The search failed, since ") + problem + ".",
            status == SearchChannel::Status::kNoMemory};
  }

  // It may pass between searches that have the same graph and settings.
  class Channel {
   public:
    virtual ~Channel() = default;
    // Before a segment's first frame, or its end if it has none.
    virtual void Begin(const StreamSettings &settings) = 0;
    // Drops the segment.
    virtual void Restart() = 0;
    virtual Failure GetFailure() const = 0;
    virtual int64 NumFramesDecoded() const = 0;
    // As of the last trace.
    virtual RunningBestPath &BestPath() = 0;
    // Whether the segment must end, to stay within its budget.
    virtual bool IsFull() const = 0;
  };
  struct Chunk {
    Channel *channel;
    // In the memory of the decoder's device.
    MatrixView<const float> scores;
  };
  struct Ending {
    Channel *channel;
    bool wants_lattice;
  };

  virtual ~ChannelSearch() = default;

  // Of the device's memory; a multiple of 256.
  virtual size_t ChannelBytes() const = 0;
  virtual std::unique_ptr<Channel> NewChannel(char *memory) const = 0;

  // A channel that fails harms no other.
  virtual void AdvanceAndWait(Span<const Chunk> chunks) = 0;
  // With `uses_finals` the best paths end in a final state, if one is active.
  virtual void TraceAndWait(Span<Channel *const> channels,
                            bool uses_finals) = 0;
  // The channels are then as new.
  virtual std::vector<SearchedSegment> EndAndWait(
      Span<const Ending> endings) = 0;
};

}  // namespace cortado
}  // namespace kaldi
