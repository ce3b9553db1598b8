#pragma once

#include <exception>
#include <string>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

// Returns work(). Its errors gain the prefix "<kind> <key> of <table>".
template <typename Work>
auto WithEntryContext(const char *kind, const std::string &key,
                      const std::string &table, Work work) {
  try {
    return work();
  } catch (const std::exception &) {
    RethrowWithContext(kind + (' ' + key) + " of " + table);
  }
}

}  // namespace cortado
}  // namespace kaldi
