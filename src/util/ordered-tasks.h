// Work on many threads whose result does not depend on their number.

#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <future>

#include "util/options-itf.h"
#include "util/thread-pool.h"

namespace kaldi {
inline namespace cortado {

// Runs tasks on a pool, and their endings on the calling thread in the order
// of submission. Errors surface in Run() or Finish().
class OrderedTasks {
 public:
  using Ending = std::function<void()>;

  // With one thread, tasks run at once on the caller's.
  explicit OrderedTasks(int32 num_threads);

  // Waits while a few tasks for each thread are unfinished.
  void Run(std::function<Ending()> task);
  // Call this before anything that the tasks use is destroyed.
  void Finish();
  // Calls `submit`, then Finish(). If its input turns out to be faulty, the
  // tasks that it has run still end.
  void FinishAfter(const std::function<void()> &submit);

 private:
  void EndOldest();

  bool has_failed_ = false;
  std::deque<std::future<Ending>> running_;
  std::unique_ptr<ThreadPool> pool_;
};

// Throws, naming --num-threads, if it is out of range.
void CheckNumThreads(int32 num_threads);
// Binds --num-threads.
void RegisterNumThreads(OptionsItf *options, int32 *num_threads);

// Calls body(0) to body(count - 1) on `num_threads` threads.
void ParallelFor(int32 num_threads, size_t count,
                 const std::function<void(size_t)> &body);

// Splits 0 to `count` - 1 into blocks, calls add(i, &copy of `zero`) for the
// items of each, and merges the blocks in order with Stats::Add.
template <typename Stats, typename AddItem>
Stats ParallelSum(int32 num_threads, size_t count, const Stats &zero,
                  AddItem add) {
  constexpr size_t kMostBlocks = 32;
  const size_t num_blocks = std::min(count, kMostBlocks);
  Stats total = zero;
  OrderedTasks tasks(num_threads);
  for (size_t block = 0; block < num_blocks; ++block) {
    tasks.Run([&, block] {
      auto part = std::make_shared<Stats>(zero);
      for (size_t i = block; i < count; i += num_blocks) add(i, part.get());
      return [&total, part] { total.Add(*part); };
    });
  }
  tasks.Finish();
  return total;
}

}  // namespace cortado
}  // namespace kaldi
