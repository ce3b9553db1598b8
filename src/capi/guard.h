#pragma once

#include <functional>
#include <initializer_list>

namespace kaldi {
inline namespace cortado {

// The body of a C function. Returns 0, or -1 after keeping the message of what
// `body` threw. It is an error if one of `required` is null.
int Guard(const char *function, std::initializer_list<const void *> required,
          const std::function<void()> &body) noexcept;

// The same for a body that may use the GPU: it restores the thread's context
// and capture mode.
int GuardGpu(const char *function, std::initializer_list<const void *> required,
             const std::function<void()> &body) noexcept;

}  // namespace cortado
}  // namespace kaldi
