#include "util/thread-pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <fstream>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

namespace {

// A container's CPU quota in cores, or 0 if there is none.
int CoreQuota() {
  int64 quota = 0, period = 0;
  std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period;
  if (period <= 0) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0
             ? static_cast<int>(DivideRoundingUp(quota, period))
             : 0;
}

// Shared with helpers, which may start only after the loop has ended.
class ParallelLoop {
 public:
  ParallelLoop(size_t count, const std::function<void(size_t)> *body)
      : count_(count), body_(body) {}

  void Work() {
    size_t done = 0;
    for (size_t i = next_++; i < count_; i = next_++, ++done) {
      try {
        if (!failed_) (*body_)(i);
      } catch (...) {
        if (!failed_.exchange(true)) error_ = std::current_exception();
      }
    }
    const std::lock_guard<std::mutex> lock(mutex_);
    finished_ += done;
    if (finished_ == count_) all_finished_.notify_one();
  }

  void Wait() {
    std::unique_lock<std::mutex> lock(mutex_);
    all_finished_.wait(lock, [this] { return finished_ == count_; });
    if (error_) std::rethrow_exception(error_);
  }

 private:
  const size_t count_;
  const std::function<void(size_t)> *body_;
  std::atomic<size_t> next_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable all_finished_;
  size_t finished_ = 0;
};

}  // namespace

int NumUsableCores() {
  static const int quota = CoreQuota();
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, quota > 0 ? std::min(quota, cores) : cores);
}

ThreadPool::ThreadPool(int num_threads, size_t max_queued)
    : max_threads_(std::max(num_threads, 1)),
      tasks_(std::max<size_t>(max_queued, 1)) {}

void ThreadPool::Queue(std::function<void()> task) {
  const size_t wanted = std::min<size_t>(++num_unfinished_, max_threads_);
  std::unique_lock<std::mutex> lock(threads_mutex_);
  try {
    while (threads_.size() < wanted) {
      threads_.emplace_back([this] {
        while (const auto next = tasks_.Pop()) {
          (*next)();
          --num_unfinished_;
        }
      });
    }
  } catch (const std::system_error &) {
    // The system refused a thread; fewer do the same work.
    if (threads_.empty()) throw;
  }
  lock.unlock();
  tasks_.Push(std::move(task));
}

ThreadPool::~ThreadPool() {
  tasks_.Close();
  // A task may yet submit another, and so start a thread.
  for (;;) {
    std::unique_lock<std::mutex> lock(threads_mutex_);
    if (threads_.empty()) return;
    std::thread thread = std::move(threads_.back());
    threads_.pop_back();
    lock.unlock();
    thread.join();
  }
}

void ThreadPool::ParallelFor(size_t count,
                             const std::function<void(size_t)> &body) {
  const auto loop = std::make_shared<ParallelLoop>(count, &body);
  for (size_t helper = 1;
       helper < count && helper <= static_cast<size_t>(max_threads_); ++helper)
    Queue([loop] { loop->Work(); });
  loop->Work();
  loop->Wait();
}

}  // namespace cortado
}  // namespace kaldi
