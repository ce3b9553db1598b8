#include "device/cpu-threads.h"

#include <algorithm>
#include <utility>

#include "util/ordered-tasks.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Null on the helpers themselves, so that shared work is not shared again.
thread_local ThreadPool *current_helpers = nullptr;

}  // namespace

CpuThreads::CpuThreads(int32 num_threads) : outer_(current_helpers) {
  CheckNumThreads(num_threads);
  if (num_threads > 1) helpers_ = std::make_unique<ThreadPool>(num_threads - 1);
  current_helpers = helpers_.get();
}

CpuThreads::~CpuThreads() { current_helpers = outer_; }

void CpuThreads::Share(int32 count, int64 item_cost,
                       const std::function<void(int32, int32)> &body) {
  // About as long as it takes to wake a thread.
  constexpr int64 kLeastCost = 1 << 15;
  ThreadPool *const helpers = current_helpers;
  const int64 parts = helpers
                          ? std::min<int64>({count, helpers->NumThreads() + 1,
                                             count * item_cost / kLeastCost})
                          : 1;
  if (parts <= 1) return body(0, count);
  const CpuThreads alone(1);
  const auto start = [&](size_t part) {
    return static_cast<int32>(count * static_cast<int64>(part) / parts);
  };
  helpers->ParallelFor(
      parts, [&](size_t part) { body(start(part), start(part + 1)); });
}

}  // namespace cortado
}  // namespace kaldi
