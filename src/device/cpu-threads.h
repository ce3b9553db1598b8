// Shares the work of CPU streams among threads.

#pragma once

#include <functional>
#include <memory>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

class ThreadPool;

// While it lives, the CPU work that this thread queues runs on so many threads.
// Only the rounding of matrix products depends on their number.
class CpuThreads {
 public:
  // Throws, naming --num-threads, if the number is out of range.
  explicit CpuThreads(int32 num_threads);
  CpuThreads(const CpuThreads &) = delete;
  CpuThreads &operator=(const CpuThreads &) = delete;
  ~CpuThreads();

  // Calls body(first, end) on ranges that together make 0 to `count`, and
  // returns when all are done. An item costs about so many simple operations;
  // too little work stays on the calling thread.
  static void Share(int32 count, int64 item_cost,
                    const std::function<void(int32, int32)> &body);

 private:
  std::unique_ptr<ThreadPool> helpers_;
  ThreadPool *const outer_;
};

}  // namespace cortado
}  // namespace kaldi
