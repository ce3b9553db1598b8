#include "vosk/api-call.h"

#include <atomic>
#include <cstdio>
#include <thread>

#include "base/kaldi-error.h"
#include "base/log-handler.h"
#include "base/timer.h"

namespace kaldi {
inline namespace cortado {

namespace {

std::atomic<int32> num_calls{0};
std::atomic<bool> is_exiting{false};

// Unlike our programs, it lets a level below 0 hide information and warnings.
void Log(int severity, const std::string &message) {
  const char *name = severity == kLogError     ? "ERROR"
                     : severity == kLogWarning ? "WARNING"
                                               : "LOG";
  if (severity <= GetVerboseLevel())
    std::fprintf(stderr, "%s (cortado-vosk) %s\n", name, message.c_str());
}

[[gnu::constructor]] void TakeLog() { SetLogHandler(Log); }

// This runs before OpenBLAS is torn down, which would crash a daemon thread
// that is within it. The limit is for a child of fork(), which inherits the
// count but not the threads.
[[gnu::destructor]] void AwaitCalls() {
  constexpr double kMostSeconds = 2;
  is_exiting = true;
  for (const Timer timer; num_calls > 0 && timer.Elapsed() < kMostSeconds;)
    std::this_thread::yield();
}

}  // namespace

void Try(const char *function, const std::function<void()> &body) noexcept {
  ++num_calls;
  try {
    if (!is_exiting) body();
  } catch (const std::exception &error) {
    KALDI_LOG_AT(kLogError) << function << ": " << error.what();
  }
  --num_calls;
}

}  // namespace cortado
}  // namespace kaldi
