// Launches the search for a batch of channels, and again for those that ran out
// of memory, with more.

#pragma once

#include <vector>

#include "cudadecoder/batched-search.h"
#include "cudadecoder/channel-memory.h"

namespace kaldi {
inline namespace cortado {

namespace search {

SearchChannel::Status StatusOf(const Progress &progress);

Launch LaunchFor(const SearchGraphView &graph,
                 const BatchedSearchOptions &options);

// What a channel has room for at first; no frames.
Extent InitialRoom(const BatchedSearchOptions &options);
// No count of a channel may be more.
constexpr uint32 kMostRoom = uint32{1} << 30;

inline bool NeedsRoom(Outcome outcome) {
  return outcome == Outcome::kNeedsTokens || outcome == Outcome::kNeedsLinks;
}

// Throws unless there is one for each pdf.
void CheckScoreColumns(MatrixView<const float> scores, int32 num_pdfs);

// For all of the stream's work. Sleeps, which leaves the core to others.
void SleepUntilDone(const Stream &stream, Event *event);

class TaskRunner {
 public:
  struct Job {
    ChannelMemory *channel;
    MatrixView<const float> scores;
    bool is_last;
    bool ignores_finals;
  };

  // `stream` and `graph` must outlive this object.
  TaskRunner(const Stream &stream, const SearchGraph &graph,
             const BatchedSearchOptions &options);

  // Skips channels that have failed.
  void RunAndWait(const std::vector<Job> &jobs);

 private:
  void MakeRoom(const Job &job, ChannelMover *mover) const;
  // Returns what is left of the jobs whose channels need more memory.
  std::vector<Job> LaunchAndWait(const std::vector<Job> &jobs);

  const Stream &stream_;
  const int32 num_pdfs_;
  const Extent initial_room_;
  const Launch launch_;
  PinnedBuffer<Task> tasks_;
  Event done_;
};

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
