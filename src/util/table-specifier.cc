#include "util/table-specifier.h"

#include "util/io-details.h"
#include "util/script-file.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

// The words before the first colon; none if there is no colon.
std::vector<std::string> Modifiers(const std::string &text) {
  const size_t colon = text.find(':');
  if (colon == std::string::npos) return {};
  return Split(std::string_view(text).substr(0, colon), ", ");
}

// Applies `word` if it is `name`, or `name` negated by a leading 'n'.
bool Switch(const std::string &word, const std::string &name, bool *value) {
  if (word != name && word != "n" + name) return false;
  *value = word == name;
  return true;
}

}  // namespace

std::optional<Rspecifier> ParseRspecifier(const std::string &text) {
  Rspecifier spec;
  int kinds = 0;
  for (const std::string &word : Modifiers(text)) {
    if (word == "ark" || word == "scp") {
      spec.is_script = word == "scp";
      ++kinds;
    } else if (word != "b" && word != "t" && !Switch(word, "o", &spec.once) &&
               !Switch(word, "s", &spec.sorted) &&
               !Switch(word, "cs", &spec.called_sorted) &&
               !Switch(word, "p", &spec.permissive) &&
               !Switch(word, "bg", &spec.background)) {
      return std::nullopt;
    }
  }
  if (kinds != 1) return std::nullopt;
  spec.rxfilename = text.substr(text.find(':') + 1);
  return spec;
}

std::optional<Wspecifier> ParseWspecifier(const std::string &text) {
  Wspecifier spec;
  std::string kinds;
  for (const std::string &word : Modifiers(text)) {
    if (word == "ark" || word == "scp")
      kinds += word;
    else if (word == "b" || word == "t")
      spec.binary = word == "b";
    else if (!Switch(word, "f", &spec.flush) &&
             !Switch(word, "p", &spec.permissive))
      return std::nullopt;
  }
  const std::string names = text.substr(text.find(':') + 1);
  const auto or_standard = [](const std::string &name) {
    return name.empty() ? "-" : name;
  };
  const size_t comma = names.find(',');
  if (kinds == "ark") {
    spec.archive_wxfilename = or_standard(names);
  } else if (kinds == "scp") {
    spec.script_filename = or_standard(names);
  } else if (kinds == "arkscp" && comma != std::string::npos) {
    spec.archive_wxfilename = or_standard(names.substr(0, comma));
    spec.script_filename = or_standard(names.substr(comma + 1));
  } else {
    return std::nullopt;
  }
  return spec;
}

std::vector<ScriptEntry> ReadScriptFile(const std::string &rxfilename) {
  internal::ScriptReader reader(rxfilename);
  std::vector<ScriptEntry> entries;
  for (ScriptEntry entry; reader.Next(&entry);) entries.push_back(entry);
  return entries;
}

}  // namespace cortado
}  // namespace kaldi
