#pragma once

#include <string>
#include <utility>

#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {

// Writes convert(object) for each T of a table, and returns how many there
// were. Errors of `convert` gain the key and the table.
template <typename T, typename Convert>
int64 ConvertTable(const std::string &from, const std::string &to,
                   Convert convert) {
  SequentialTableReader<T> reader(from);
  TableWriter<decltype(convert(std::declval<T>()))> writer(to);
  for (auto &[key, object] : reader) {
    try {
      writer.Write(key, convert(std::move(object)));
    } catch (const KaldiFatalError &) {
      RethrowWithContext(
          std::string("Key ").append(key).append(" of ").append(from));
    }
  }
  return writer.Close();
}

}  // namespace cortado
}  // namespace kaldi
