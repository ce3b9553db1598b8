#include <pthread.h>

#include <deque>
#include <mutex>

#include "base/log-handler.h"
#include "capi/cortado.h"
#include "capi/guard.h"

using namespace kaldi;

namespace {

struct LogQueue {
  std::mutex mutex;
  std::deque<std::pair<int32_t, std::string>> messages;
};

// Never destroyed, since threads may log while the process exits.
LogQueue &queue = *new LogQueue;

// A child inherits neither a locked mutex nor its parent's messages.
[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { queue.mutex.lock(); }, [] { queue.mutex.unlock(); },
                   [] {
                     queue.messages.clear();
                     queue.mutex.unlock();
                   });

}  // namespace

int cortado_set_log_handler(cortado_log_handler handler, void *context) {
  return Guard(__func__, {}, [&] {
    if (!handler) return SetLogHandler(nullptr);
    SetLogHandler([=](int severity, const std::string &message) {
      handler(context, severity, message.c_str());
    });
  });
}

void cortado_queue_log(void * /*context*/, int32_t severity,
                       const char *message) {
  Guard(__func__, {message}, [&] {
    const std::lock_guard lock(queue.mutex);
    queue.messages.emplace_back(severity, message);
  });
}

int cortado_next_log(int32_t *severity, const char **message) {
  return Guard(__func__, {severity, message}, [&] {
    thread_local std::string taken;
    const std::lock_guard lock(queue.mutex);
    *message = nullptr;
    if (queue.messages.empty()) return;
    std::tie(*severity, taken) = std::move(queue.messages.front());
    queue.messages.pop_front();
    *message = taken.c_str();
  });
}
