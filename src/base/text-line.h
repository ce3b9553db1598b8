// Text as editors and other systems save it.

#pragma once

#include <iosfwd>
#include <string>

namespace kaldi {
inline namespace cortado {

// Consumes a UTF-8 byte order mark if one comes next. Throws on UTF-16's.
void SkipByteOrderMark(std::istream &is);

// Reads a line without its ending; false at the end of the input. A line ends
// with LF, CRLF or the input, or with a CR that text follows directly. Any
// other CR is a leftover of joining CRLF files, and stays as whitespace.
bool ReadTextLine(std::istream &is, std::string *line);

}  // namespace cortado
}  // namespace kaldi
