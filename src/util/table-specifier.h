// Specifiers such as "ark,s,cs:feats.ark" and "ark,scp:a.ark,a.scp".

#pragma once

#include <optional>
#include <string>
#include <vector>

namespace kaldi {
inline namespace cortado {

struct Rspecifier {
  bool is_script = false;
  std::string rxfilename;
  bool once = false;           // o: each key is asked for at most once
  bool sorted = false;         // s: keys are stored in order
  bool called_sorted = false;  // cs: keys are asked for in order
  bool permissive = false;     // p: an unreadable entry counts as absent
  bool background = false;     // bg: a thread reads ahead
};

struct Wspecifier {
  std::string archive_wxfilename;  // empty for "scp:"
  std::string script_filename;     // empty for "ark:"
  bool binary = true;
  bool flush = false;
  bool permissive = false;
};

// Empty if `text` is not a specifier, as for a plain filename.
std::optional<Rspecifier> ParseRspecifier(const std::string &text);
std::optional<Wspecifier> ParseWspecifier(const std::string &text);

struct ScriptEntry {
  std::string key;
  std::string filename;
};
std::vector<ScriptEntry> ReadScriptFile(const std::string &rxfilename);

}  // namespace cortado
}  // namespace kaldi
