#pragma once

#include <mutex>
#include <string>

#include "base/kaldi-error.h"
#include "base/timer.h"

namespace kaldi {
inline namespace cortado {

// Logs "Progress: DONE of TOTAL UNIT" at most once a second. The recipes turn
// these lines into a display of the time left. Thread-safe.
class ProgressLog {
 public:
  ProgressLog(int64 total, std::string unit)
      : total_(total), unit_(std::move(unit)) {}

  void Advance(int64 amount = 1) {
    const std::lock_guard<std::mutex> lock(mutex_);
    done_ += amount;
    if (since_line_.Elapsed() < 1) return;
    since_line_.Reset();
    KALDI_LOG << "Progress: " << done_ << " of " << total_ << ' ' << unit_;
  }

 private:
  const int64 total_;
  const std::string unit_;
  std::mutex mutex_;
  int64 done_ = 0;
  Timer since_line_;
};

}  // namespace cortado
}  // namespace kaldi
