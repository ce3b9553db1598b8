// For a host program that keeps a log of its own.

#pragma once

#include <functional>
#include <string>

namespace kaldi {
inline namespace cortado {

// It gets each message in place of stderr, on the thread that logs it.
using LogHandler =
    std::function<void(int severity, const std::string &message)>;

// An empty one restores stderr. A call of the old one may still be running.
void SetLogHandler(LogHandler handler);

}  // namespace cortado
}  // namespace kaldi
