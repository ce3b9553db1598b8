// Tells a stream's listeners of its results, and makes their lattices on worker
// threads.

#pragma once

#include <condition_variable>
#include <future>
#include <mutex>

#include "cudapipeline/online-pipeline.h"
#include "util/thread-pool.h"

namespace kaldi {
inline namespace cortado {

// Whether this thread is inside CallListener().
bool IsInListener();
// Turns what `call` throws into a warning that names the stream.
void CallListener(StreamId id, const std::function<void()> &call);

// Thread-safe.
class SegmentDelivery {
 public:
  // Ready once a stream's segments so far are delivered; empty at first.
  using Turn = std::shared_future<void>;

  explicit SegmentDelivery(int num_workers)
      : most_pending_(int64{16} * num_workers),
        workers_(num_workers, SIZE_MAX) {}

  // Waits while the workers are far behind, unless a listener calls it.
  // `lattice` is called unless the segment has an error.
  void Deliver(StreamId id, const StreamListeners &listeners,
               Hypothesis hypothesis, SegmentResult segment,
               std::function<RawLattice(bool *)> lattice, Turn *turn);
  void Wait();

 private:
  std::mutex mutex_;
  std::condition_variable delivered_;
  const int64 most_pending_;
  int64 num_pending_ = 0;
  ThreadPool workers_;
};

}  // namespace cortado
}  // namespace kaldi
