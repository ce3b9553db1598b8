#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "util/bounded-queue.h"

namespace kaldi {
inline namespace cortado {

// The cores that this process may use; at least 1.
int NumUsableCores();

// Threads start only when tasks overlap, since each holds on to memory.
class ThreadPool {
 public:
  // Submit() waits while `max_queued` tasks have not started.
  explicit ThreadPool(int num_threads, size_t max_queued = 1024);
  // Finishes the tasks already submitted.
  ~ThreadPool();

  int NumThreads() const { return max_threads_; }

  // The future carries the task's result or its exception.
  template <typename Task>
  auto Submit(Task task) -> std::future<decltype(task())> {
    auto packaged = std::make_shared<std::packaged_task<decltype(task())()>>(
        std::move(task));
    auto result = packaged->get_future();
    Queue([packaged] { (*packaged)(); });
    return result;
  }

  // Calls body(0) to body(count - 1) on the pool and the calling thread, and
  // returns when all are done. Rethrows the first exception.
  void ParallelFor(size_t count, const std::function<void(size_t)> &body);

 private:
  void Queue(std::function<void()> task);

  const int max_threads_;
  BoundedQueue<std::function<void()>> tasks_;
  std::atomic<size_t> num_unfinished_{0};
  std::mutex threads_mutex_;
  std::vector<std::thread> threads_;
};

}  // namespace cortado
}  // namespace kaldi
