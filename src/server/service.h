// What all connections share.

#pragma once

#include <atomic>
#include <memory>

#include "recognizer/transcriber.h"
#include "server/access-rules.h"
#include "server/metrics.h"
#include "server/quota.h"
#include "server/server-options.h"
#include "util/thread-pool.h"

namespace kaldi {
inline namespace cortado {

struct Service {
  enum Phase {
    kServing,
    // What has begun may finish.
    kDraining,
    // What is left gets its last words.
    kEnding,
    // Sockets close, whatever their clients do.
    kClosing,
  };
  // More than a CPU needs, so that a short upload seldom waits for long ones.
  static constexpr int32 kUploadsAtOnce = 64;

  Service(const ServerOptions &settings, AccessRules rules,
          std::shared_ptr<RecognizerModel> loaded)
      : options(settings),
        access(std::move(rules)),
        model(std::move(loaded)),
        connections(options.max_connections),
        upload_bytes(options.max_total_upload_bytes),
        transcriber(model, kUploadsAtOnce),
        workers(NumUsableCores(), SIZE_MAX) {}

  const ServerOptions options;
  const AccessRules access;
  const std::shared_ptr<RecognizerModel> model;
  std::atomic<Phase> phase{kServing};
  Metrics metrics;
  Quota connections, upload_bytes;
  // Also counts those that are only being refused.
  Counter num_sockets{0};
  Transcriber transcriber;
  // For what is too slow for a thread that serves sockets.
  ThreadPool workers;
};

}  // namespace cortado
}  // namespace kaldi
