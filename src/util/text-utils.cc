#include "util/text-utils.h"

#include "base/kaldi-error.h"
#include "base/number-text.h"
#include "base/text-line.h"

namespace kaldi {
inline namespace cortado {

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kWhitespace = " \t\n\r\f\v";
  const size_t first = text.find_first_not_of(kWhitespace);
  if (first == std::string_view::npos) return text.substr(0, 0);
  return text.substr(first, text.find_last_not_of(kWhitespace) - first + 1);
}

bool StartsWith(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

bool EndsWith(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() &&
         text.substr(text.size() - suffix.size()) == suffix;
}

std::vector<std::string> Split(std::string_view text,
                               std::string_view separators, bool omit_empty) {
  std::vector<std::string> pieces;
  for (size_t start = 0; start <= text.size();) {
    const size_t end =
        std::min(text.find_first_of(separators, start), text.size());
    if (end > start || !omit_empty)
      pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

template <typename T>
bool ParseNumber(std::string_view text, T *value) {
  return NumberFromText(Trim(text), value);
}

template bool ParseNumber(std::string_view, int32 *);
template bool ParseNumber(std::string_view, uint32 *);
template bool ParseNumber(std::string_view, int64 *);
template bool ParseNumber(std::string_view, float *);
template bool ParseNumber(std::string_view, double *);

std::vector<int32> ParseIntegers(std::string_view text,
                                 std::string_view separators,
                                 const std::string &what) {
  std::vector<int32> values;
  for (const std::string &piece : Split(text, separators)) {
    if (!ParseNumber(piece, &values.emplace_back()))
      KALDI_ERR << "Expected an integer but found " << Quoted(piece) << " in "
                << what << "; give integers separated by "
                << Quoted(separators.substr(0, 1)) << ".";
  }
  return values;
}

bool LineReader::Next(std::string *line) {
  // Joining files puts their marks at the start of any line.
  SkipByteOrderMark(is_);
  if (!ReadTextLine(is_, line)) return false;
  ++line_number_;
  return true;
}

}  // namespace cortado
}  // namespace kaldi
