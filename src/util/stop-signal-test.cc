#include "util/stop-signal.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "util/program.h"

namespace kaldi {
inline namespace cortado {

namespace {

void Say(const char *text) { std::fputs(text, stderr); }

// `signal` has its default action at first, whatever started the tests.
void RunSignalled(int signal, const std::function<void()> &then) {
  std::signal(signal, SIG_DFL);
  RunProgram([&] {
    DeferStopSignals(0.2, [] { Say("last resort"); });
    AddProgramExitHook([] { Say("hook"); });
    kill(getpid(), signal);
    kill(getpid(), signal);
    then();
    return 0;
  });
}

TEST(StopSignalDeathTest, TheProgramUnwindsAndThenDiesOfIt) {
  const auto work = [] {
    for (;;) ThrowIfStopping();
  };
  EXPECT_EXIT(RunSignalled(SIGTERM, work), ::testing::KilledBySignal(SIGTERM),
              "Stopped by SIGTERM.\nhook$");
  EXPECT_EXIT(RunSignalled(SIGINT, work), ::testing::KilledBySignal(SIGINT),
              "Stopped by SIGINT.\nhook$");
}

TEST(StopSignalDeathTest, ABlockedProgramGetsTheLastResort) {
  const auto block = [] {
    for (;;) pause();
  };
  EXPECT_EXIT(RunSignalled(SIGTERM, block), ::testing::KilledBySignal(SIGTERM),
              "^last resort$");
}

TEST(StopSignalDeathTest, AnIgnoredSignalStaysIgnored) {
  const auto run = [] {
    std::signal(SIGINT, SIG_IGN);
    DeferStopSignals(0, [] {});
    raise(SIGINT);
    _exit(IsStopping() ? 1 : 0);
  };
  EXPECT_EXIT(run(), ::testing::ExitedWithCode(0), "");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
