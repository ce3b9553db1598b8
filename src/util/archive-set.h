// Writes to any number of binary archives in turn, with one file open at a
// time.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {

class ArchiveSet {
 public:
  // Makes each file, empty. About `buffer_bytes` of entries wait in memory.
  explicit ArchiveSet(std::vector<std::string> paths,
                      size_t buffer_bytes = size_t{64} << 20);

  // The key has no white space.
  template <typename T>
  void Write(size_t archive, const std::string &key, const T &value) {
    Add(archive, key,
        [&](std::ostream &os) { ObjectFormat<T>::Write(os, true, value); });
  }
  // Always call this: it writes what still waits.
  void Close();

 private:
  void Add(size_t archive, const std::string &key,
           const std::function<void(std::ostream &)> &write);
  void Flush(size_t archive);

  const std::vector<std::string> paths_;
  const size_t bytes_for_each_;
  std::vector<std::string> waiting_;
};

}  // namespace cortado
}  // namespace kaldi
