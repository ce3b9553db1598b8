#pragma once

#include "server/connection.h"

namespace kaldi {
inline namespace cortado {

// Answers a new socket's requests, until one makes it a websocket. Call it on
// the loop's thread.
void ServeHttp(Service *service, IoLoop *loop, Socket socket);

}  // namespace cortado
}  // namespace kaldi
