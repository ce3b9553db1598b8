// Script (scp) files: lines of a key and the rxfilename of its object.

#pragma once

#include <optional>
#include <string>

#include "util/kaldi-io.h"
#include "util/table-core.h"
#include "util/table-specifier.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace internal {

class ScriptReader {
 public:
  explicit ScriptReader(const std::string &rxfilename);
  // False at the end, once the input is known to have closed without error.
  bool Next(ScriptEntry *entry);

 private:
  bool NextLine(std::string *line);

  std::string name_;
  Input input_;
  LineReader lines_;
};

// Reads the objects that entries point to. Entries in a row that point into one
// archive share its open file, and ranges of one object decode it once.
class ScriptEntryLoader {
 public:
  ScriptEntryLoader(const Rspecifier &spec, ObjectDecoder decoder);
  // Null, after a warning, for an unreadable entry of a permissive table.
  AnyObject Load(const ScriptEntry &entry);

 private:
  AnyObject LoadOrThrow(const std::string &rxfilename_and_range);
  AnyObject LoadWhole(const std::string &rxfilename);

  std::string name_;
  bool permissive_;
  ObjectDecoder decoder_;
  std::string archive_path_;
  std::optional<Input> archive_;
  std::string whole_rxfilename_;
  AnyObject whole_;
};

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
