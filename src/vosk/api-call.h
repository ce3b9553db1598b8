// What surrounds the body of each function of libvosk.so.

#pragma once

#include <functional>

namespace kaldi {
inline namespace cortado {

// Logs what `body` throws. Once the process is exiting, `body` is not run.
void Try(const char *function, const std::function<void()> &body) noexcept;

// What `body` returns, or else `failure`.
template <typename Result, typename Body>
Result Try(const char *function, Result failure, const Body &body) noexcept {
  Result result = failure;
  Try(function, [&] { result = body(); });
  return result;
}

}  // namespace cortado
}  // namespace kaldi
