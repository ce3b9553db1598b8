// The frame of every program's main().

#pragma once

#include <functional>

namespace kaldi {
inline namespace cortado {

// Runs `body` and returns the exit status. An exception becomes one ERROR line
// and a nonzero status; a closed pipe is a write error, not a signal. Runs the
// exit hooks, last added first, whichever way `body` ends.
int RunProgram(const std::function<int()> &body);

void AddProgramExitHook(std::function<void()> hook);

}  // namespace cortado
}  // namespace kaldi
