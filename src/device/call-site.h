#pragma once

namespace kaldi {
inline namespace cortado {

// A place in the source. As a default argument, `CallSite site = {}` is that of
// the caller.
struct CallSite {
  CallSite(const char *file_name = __builtin_FILE(),
           int line_number = __builtin_LINE())
      : file(file_name), line(line_number) {}

  const char *file;
  int line;
};

}  // namespace cortado
}  // namespace kaldi
