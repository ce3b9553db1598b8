// The port of cortado-server, and the threads that serve it.

#pragma once

#include <functional>
#include <memory>

#include "recognizer/recognizer-model.h"
#include "server/server-options.h"

namespace kaldi {
inline namespace cortado {

// Checks the options, loads the model, and serves. After SIGTERM or SIGINT it
// returns once the open streams and uploads have ended.
void RunServer(ServerOptions options,
               const std::function<std::shared_ptr<RecognizerModel>()> &load);

}  // namespace cortado
}  // namespace kaldi
