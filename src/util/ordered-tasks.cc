#include "util/ordered-tasks.h"

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

void CheckNumThreads(int32 num_threads) {
  constexpr int32 kMostThreads = 4096;
  if (num_threads < 1 || num_threads > kMostThreads)
    KALDI_ERR << "--num-threads must be from 1 to " << kMostThreads << ", not "
              << num_threads << '.';
}

OrderedTasks::OrderedTasks(int32 num_threads) {
  CheckNumThreads(num_threads);
  if (num_threads > 1) pool_ = std::make_unique<ThreadPool>(num_threads);
}

void OrderedTasks::Run(std::function<Ending()> task) {
  if (!pool_) return task()();
  constexpr size_t kTasksPerThread = 4;
  const auto oldest_is_ready = [this] {
    return !running_.empty() &&
           running_.front().wait_for(std::chrono::seconds(0)) ==
               std::future_status::ready;
  };
  while (running_.size() >= kTasksPerThread * pool_->NumThreads() ||
         oldest_is_ready())
    EndOldest();
  running_.push_back(pool_->Submit(std::move(task)));
}

void OrderedTasks::Finish() {
  while (!running_.empty()) EndOldest();
}

void OrderedTasks::FinishAfter(const std::function<void()> &submit) {
  try {
    submit();
  } catch (const KaldiFatalError &) {
    if (!has_failed_) Finish();
    throw;
  }
  Finish();
}

void OrderedTasks::EndOldest() {
  std::future<Ending> oldest = std::move(running_.front());
  running_.pop_front();
  has_failed_ = true;
  oldest.get()();
  has_failed_ = false;
}

void RegisterNumThreads(OptionsItf *options, int32 *num_threads) {
  options->Register("num-threads", num_threads,
                    "Threads to work on; the result does not depend on it");
}

void ParallelFor(int32 num_threads, size_t count,
                 const std::function<void(size_t)> &body) {
  CheckNumThreads(num_threads);
  if (num_threads > 1)
    return ThreadPool(num_threads - 1).ParallelFor(count, body);
  for (size_t i = 0; i < count; ++i) body(i);
}

}  // namespace cortado
}  // namespace kaldi
