// Text files with the same fields on every line.

#pragma once

#include <functional>

#include "util/kaldi-io.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

// Calls visit(fields) for each line. `layout` has a word for each field, such
// as "score label". Errors name the file and the line.
inline void ForEachRecord(
    const std::string &rxfilename, const std::string &layout,
    const std::function<void(const std::vector<std::string> &)> &visit) {
  const size_t num_fields = Split(layout).size();
  ReadFrom(rxfilename, [&](std::istream &is) {
    LineReader lines(is);
    for (std::string line; lines.Next(&line);) {
      try {
        const std::vector<std::string> fields = Split(line);
        if (fields.size() != num_fields)
          KALDI_ERR << "It has " << fields.size() << " fields; give "
                    << num_fields << ": " << layout << '.';
        visit(fields);
      } catch (const KaldiFatalError &) {
        RethrowWithContext("Line " + std::to_string(lines.LineNumber()));
      }
    }
  });
}

}  // namespace cortado
}  // namespace kaldi
