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

// Without working memory.
Launch LaunchFor(const SearchGraphView &graph,
                 const BatchedSearchOptions &options);

class TaskRunner {
 public:
  struct Job {
    ChannelMemory *channel;
    MatrixView<const float> scores;
    bool is_last;
    bool settles = false;
  };

  // `stream` and `graph` must outlive this object.
  TaskRunner(const Stream &stream, const SearchGraph &graph,
             const BatchedSearchOptions &options,
             uint32 most_unsettled_links = kNone);

  // Skips channels that have failed.
  void RunAndWait(const std::vector<Job> &jobs);
  // For all of the stream's work. Sleeps, which leaves the core to others.
  void Wait();

 private:
  Task Prepare(const Job &job, ChannelMover *mover) const;
  // Returns what is left of the jobs whose channels need more memory.
  std::vector<Job> LaunchAndWait(const std::vector<Job> &jobs);

  const Stream &stream_;
  const int32 num_pdfs_;
  const uint32 initial_links_;
  Launch launch_;
  PinnedBuffer<Task> host_tasks_;
  DeviceBuffer<Task> tasks_;
  DeviceBuffer<Slot> slots_;
  DeviceBuffer<uint32> token_slots_;
  Event done_;
};

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
