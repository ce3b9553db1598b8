#include "util/stop-signal.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int kSignals[] = {SIGINT, SIGTERM};
// Ends a program whose clean-up hangs.
constexpr unsigned kDeadlineSeconds = 30;

std::atomic<int> received{0};
std::atomic<pid_t> deferring_process{0};
sem_t arrival;

void SetHandler(int signal, void (*expected)(int), void (*handler)(int)) {
  struct sigaction action {};
  if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != expected)
    return;
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

void Receive(int signal) {
  // A forked child has no thread to hand it to.
  if (getpid() != deferring_process) {
    std::signal(signal, SIG_DFL);
    raise(signal);
  } else if (int none = 0; received.compare_exchange_strong(none, signal)) {
    sem_post(&arrival);
  }
}

}  // namespace

void DeferStopSignals(double grace_seconds, std::function<void()> last_resort) {
  if (deferring_process.exchange(getpid()) != 0) return;
  sem_init(&arrival, 0, 0);
  std::thread([grace_seconds, last_resort = std::move(last_resort)] {
    while (sem_wait(&arrival) != 0 && errno == EINTR) continue;
    alarm(kDeadlineSeconds);
    std::this_thread::sleep_for(std::chrono::duration<double>(grace_seconds));
    last_resort();
    ObeyStopSignals();
  }).detach();
  for (const int signal : kSignals) SetHandler(signal, SIG_DFL, Receive);
}

bool IsStopping() { return received.load(std::memory_order_relaxed) != 0; }

void ThrowIfStopping() {
  if (IsStopping())
    KALDI_ERR << "Stopped by " << (received == SIGINT ? "SIGINT" : "SIGTERM")
              << ".";
}

void ObeyStopSignals() {
  if (deferring_process == 0) return;
  for (const int signal : kSignals) SetHandler(signal, Receive, SIG_DFL);
  if (IsStopping()) raise(received);
}

}  // namespace cortado
}  // namespace kaldi
