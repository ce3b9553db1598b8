#include "util/program.h"

#include <sched.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <new>
#include <vector>

#include "base/kaldi-error.h"
#include "util/io-details.h"
#include "util/program-exit.h"
#include "util/stop-signal.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int kErrorStatus = 255;

// As it loads, OpenBLAS starts a thread for each usable core, and they spin and
// reserve memory. Its environment variable cannot be set that early, so unless
// the user has set it, the libraries load while only one core is usable.
cpu_set_t usable_cores;
bool cores_are_hidden = false;

[[maybe_unused]] void HideCores(int /*argc*/, char ** /*argv*/,
                                char **environment) {
  for (; *environment; ++environment)
    if (StartsWith(*environment, "OPENBLAS_NUM_THREADS=")) return;
  const int core = sched_getcpu();
  if (core < 0 ||
      sched_getaffinity(0, sizeof(usable_cores), &usable_cores) != 0)
    return;
  cpu_set_t only{};
  CPU_SET(core, &only);
  cores_are_hidden = sched_setaffinity(0, sizeof(only), &only) == 0;
}

#ifdef __GLIBC__  // Other C libraries pass no arguments, or skip the section.
[[gnu::used, gnu::section(".preinit_array")]] constexpr auto kBeforeLibraries =
    &HideCores;
#endif

[[gnu::constructor(101)]] void RestoreCores() {
  if (cores_are_hidden)
    sched_setaffinity(0, sizeof(usable_cores), &usable_cores);
}

std::mutex hooks_mutex;

std::vector<std::function<void()>> &Hooks() {
  static std::vector<std::function<void()>> hooks;
  return hooks;
}

std::function<void()> TakeLastHook() {
  const std::lock_guard<std::mutex> lock(hooks_mutex);
  if (Hooks().empty()) return nullptr;
  std::function<void()> hook = std::move(Hooks().back());
  Hooks().pop_back();
  return hook;
}

int ReportErrors(const std::function<int()> &body) {
  try {
    return body();
  } catch (const ProgramExit &exit) {
    return exit.status;
  } catch (const KaldiFatalError &error) {
    // Readers such as head and feat-to-dim stop early on purpose, and one that
    // failed reports its own error.
    WriteLogLine(internal::StandardOutputReaderLeft() ? kLogWarning : kLogError,
                 error.Where(), error.what());
  } catch (const std::bad_alloc &) {
    WriteLogLine(kLogError, KALDI_HERE,
                 "Out of memory; use smaller inputs or more memory.");
  } catch (const std::exception &error) {
    WriteLogLine(kLogError, KALDI_HERE, error.what());
  } catch (...) {
    WriteLogLine(kLogError, KALDI_HERE, "Unknown exception.");
  }
  return kErrorStatus;
}

// std::cout writes through stdout, so this covers both.
void FlushStandardOutput() {
  errno = 0;
  if (std::fflush(stdout) != 0 || std::ferror(stdout))
    KALDI_ERR << "Cannot write standard output: "
              << (errno != 0 ? std::strerror(errno)
                             : "The disk is full or the pipe is closed")
              << ".";
}

}  // namespace

int RunProgram(const std::function<int()> &body) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  int status = ReportErrors([&] {
    const int body_status = body();
    FlushStandardOutput();
    return body_status;
  });
  while (const std::function<void()> hook = TakeLastHook()) {
    const int hook_status = ReportErrors([&] {
      hook();
      return 0;
    });
    if (status == 0) status = hook_status;
  }
  ObeyStopSignals();
  return status;
}

void AddProgramExitHook(std::function<void()> hook) {
  const std::lock_guard<std::mutex> lock(hooks_mutex);
  Hooks().push_back(std::move(hook));
}

}  // namespace cortado
}  // namespace kaldi
