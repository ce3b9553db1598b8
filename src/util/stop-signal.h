// Lets a program that SIGINT or SIGTERM stops clean up first. It still ends by
// that signal, as its parent expects.

#pragma once

#include <functional>

namespace kaldi {
inline namespace cortado {

// From now on these signals, unless they are ignored or handled already, only
// make ThrowIfStopping() throw. A program that has not ended `grace_seconds`
// later, such as one blocked on a pipe, runs `last_resort` on another thread
// and ends. Only the first call counts.
void DeferStopSignals(double grace_seconds, std::function<void()> last_resort);

bool IsStopping();
void ThrowIfStopping();

// Lets the signals act at once again, and ends the program if one has come.
void ObeyStopSignals();

}  // namespace cortado
}  // namespace kaldi
