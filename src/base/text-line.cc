#include "base/text-line.h"

#include <cctype>
#include <istream>
#include <string_view>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Consumes `bytes` only if all of them come next.
bool Consume(std::streambuf *buffer, std::string_view bytes) {
  size_t matched = 0;
  for (; matched < bytes.size() &&
         buffer->sgetc() == static_cast<uint8>(bytes[matched]);
       ++matched)
    buffer->sbumpc();
  if (matched == bytes.size()) return true;
  for (; matched > 0; --matched) buffer->sungetc();
  return false;
}

}  // namespace

void SkipByteOrderMark(std::istream &is) {
  std::streambuf *buffer = is.rdbuf();
  if (buffer->sgetc() < 0xEF || Consume(buffer, "\xEF\xBB\xBF")) return;
  if (Consume(buffer, "\xFF\xFE") || Consume(buffer, "\xFE\xFF"))
    KALDI_ERR << "The text is UTF-16; save it as UTF-8, or convert it with "
                 "iconv -f UTF-16 -t UTF-8.";
}

bool ReadTextLine(std::istream &is, std::string *line) {
  std::streambuf &buffer = *is.rdbuf();
  line->clear();
  if (buffer.sgetc() == EOF) return false;
  for (int c = buffer.sbumpc(); c != EOF && c != '\n'; c = buffer.sbumpc()) {
    if (c == '\r' && !std::isspace(buffer.sgetc())) break;
    *line += static_cast<char>(c);
  }
  while (!line->empty() && line->back() == '\r') line->pop_back();
  return true;
}

}  // namespace cortado
}  // namespace kaldi
