#include "aligner/spelling.h"

#include <algorithm>
#include <locale>
#include <sstream>

#include "util/kaldi-io.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

const std::locale &Unicode() {
  static const std::locale locale("C.UTF-8");
  return locale;
}

bool IsPunctuation(wchar_t c) { return std::ispunct(c, Unicode()); }

}  // namespace

std::vector<std::string> ReadTranscriptWords(const std::string &rxfilename) {
  std::vector<std::string> words;
  ReadFrom(rxfilename, [&](std::istream &is) {
    LineReader reader(is);
    for (std::string line; reader.Next(&line);) {
      if (Folded(line).empty() != line.empty() ||
          line.find('\0') != std::string::npos)
        KALDI_ERR << "Line " << reader.LineNumber()
                  << " is not UTF-8; save the transcript as plain UTF-8 text.";
      for (std::string &word : Split(line, " \t\r\f\v"))
        words.push_back(std::move(word));
    }
    if (words.empty())
      KALDI_ERR << "It has no words; give the text of what was said.";
  });
  return words;
}

std::wstring Folded(const std::string &word) {
  using Decoder = std::codecvt<wchar_t, char, std::mbstate_t>;
  std::wstring wide(word.size(), 0);
  std::mbstate_t state{};
  const char *read = nullptr;
  wchar_t *written = wide.data();
  if (std::use_facet<Decoder>(Unicode()).in(
          state, word.data(), word.data() + word.size(), read, wide.data(),
          wide.data() + wide.size(), written) != Decoder::ok ||
      std::mbsinit(&state) == 0)
    return {};
  wide.resize(written - wide.data());
  for (wchar_t &c : wide)
    c = c == L'\u2019' ? '\'' : std::toupper(c, Unicode());
  return wide;
}

std::vector<std::wstring> Trimmings(const std::wstring &word) {
  constexpr std::ptrdiff_t kMostMarks = 2;  // that stay on each side
  const auto begin = std::find_if_not(word.begin(), word.end(), IsPunctuation);
  if (begin == word.end()) return {word};
  const auto end =
      std::find_if_not(word.rbegin(), word.rend(), IsPunctuation).base();
  std::vector<std::wstring> trimmings{word};
  for (auto left = std::min(begin - word.begin(), kMostMarks); left >= 0;
       --left)
    for (auto right = std::min(word.end() - end, kMostMarks); right >= 0;
         --right)
      trimmings.emplace_back(begin - left, end + right);
  return trimmings;
}

std::vector<std::wstring> PartsOfCompound(const std::wstring &word) {
  std::wstring spaced = word;
  for (wchar_t &c : spaced)
    if (c != '\'' && IsPunctuation(c)) c = ' ';
  std::wistringstream is(spaced);
  std::vector<std::wstring> parts;
  for (std::wstring part; is >> part;) parts.push_back(part);
  return parts;
}

}  // namespace cortado
}  // namespace kaldi
