// For programs whose input and output are both tables or both single files.

#pragma once

#include <string>

#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/table-specifier.h"

namespace kaldi {
inline namespace cortado {

// False if both are plain files. Throws if they differ.
inline bool AreBothTables(const std::string &from, const std::string &to) {
  const bool tables = ParseRspecifier(from).has_value();
  if (tables != ParseWspecifier(to).has_value())
    KALDI_ERR << "Cannot copy " << from << " to " << to
              << "; give two tables, such as ark:FILE, or two plain files.";
  return tables;
}

// Reads each T, calls `edit(&object)` and writes it. `binary` applies to a
// single file. Returns the number of objects.
template <typename T, typename Edit>
int64 CopyObjects(const std::string &from, const std::string &to, bool binary,
                  Edit edit) {
  if (!AreBothTables(from, to)) {
    T object = ReadKaldiObject<T>(from);
    edit(&object);
    WriteKaldiObject(object, to, binary);
    return 1;
  }
  SequentialTableReader<T> reader(from);
  TableWriter<T> writer(to);
  for (auto &[key, object] : reader) {
    edit(&object);
    writer.Write(key, object);
  }
  return writer.Close();
}

}  // namespace cortado
}  // namespace kaldi
