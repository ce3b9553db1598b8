// Conversions between numbers and text.

#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// Appends `value` as printf's "%.<precision>g" would.
void AppendReal(double value, int precision, std::string *text);

// Whether all of `text` is a number that fits T: float, double or an 8 to
// 64-bit integer. Accepts a leading '+', inf and nan, but no whitespace.
template <typename T>
bool NumberFromText(std::string_view text, T *value);

// The start of `text` in quotes, with unprintable bytes escaped, for errors.
std::string Quoted(std::string_view text);

}  // namespace cortado
}  // namespace kaldi
