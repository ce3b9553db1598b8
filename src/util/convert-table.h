#pragma once

#include <string>
#include <utility>

#include "util/entry-context.h"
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
  for (auto &entry : reader) {
    WithEntryContext("Key", entry.first, from, [&] {
      writer.Write(entry.first, convert(std::move(entry.second)));
    });
  }
  return writer.Close();
}

}  // namespace cortado
}  // namespace kaldi
