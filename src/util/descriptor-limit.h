#pragma once

#include <sys/resource.h>

#include <algorithm>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// Lets this process open as many files and sockets as its hard limit allows,
// and returns how many that is.
inline int32 RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  return static_cast<int32>(std::min<rlim_t>(limit.rlim_cur, INT32_MAX));
}

}  // namespace cortado
}  // namespace kaldi
