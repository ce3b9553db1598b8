#pragma once

#include <istream>
#include <string>
#include <string_view>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

std::string_view Trim(std::string_view text);
bool StartsWith(std::string_view text, std::string_view prefix);
bool EndsWith(std::string_view text, std::string_view suffix);

// Splits at any of `separators`.
std::vector<std::string> Split(std::string_view text,
                               std::string_view separators = " \t\r\n",
                               bool omit_empty = true);

// Whether all of `text`, less surrounding whitespace, is a number that fits T:
// int32, uint32, int64, float or double.
template <typename T>
bool ParseNumber(std::string_view text, T *value);

// Parses a list such as "1:2:3". `what` names it in the error.
std::vector<int32> ParseIntegers(std::string_view text,
                                 std::string_view separators,
                                 const std::string &what);

// Reads text as people save it: drops a byte order mark and carriage returns,
// and needs no final newline.
class LineReader {
 public:
  explicit LineReader(std::istream &is) : is_(is) {}
  // False at the end of the input.
  bool Next(std::string *line);
  // Of the line last returned, from 1.
  int64 LineNumber() const { return line_number_; }

 private:
  std::istream &is_;
  int64 line_number_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
