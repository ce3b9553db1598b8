#include "base/number-text.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <type_traits>

namespace kaldi {
inline namespace cortado {

namespace {

template <typename T>
bool FromChars(std::string_view text, T *value) {
  const char *end = text.data() + text.size();
  T parsed{};
  const auto result = std::from_chars(text.data(), end, parsed);
  if (result.ec != std::errc() || result.ptr != end) return false;
  *value = parsed;
  return true;
}

// Unlike from_chars, rounds a value that is too small for Real to zero.
template <typename Real>
bool RealFromCLibrary(const std::string &text, Real *value) {
  if (text.empty() || std::isspace(static_cast<uint8>(text[0]))) return false;
  char *end = nullptr;
  errno = 0;
  Real parsed;
  if constexpr (std::is_same_v<Real, float>)
    parsed = std::strtof(text.c_str(), &end);
  else
    parsed = std::strtod(text.c_str(), &end);
  const bool overflow = errno == ERANGE && std::isinf(parsed);
  if (overflow || end != text.c_str() + text.size()) return false;
  *value = parsed;
  return true;
}

}  // namespace

void AppendReal(double value, int precision, std::string *text) {
  constexpr int kMostDigits = 40;
  char digits[kMostDigits + 16];
  precision = std::min(precision, kMostDigits);
#ifdef __cpp_lib_to_chars
  text->append(digits, std::to_chars(digits, digits + sizeof(digits), value,
                                     std::chars_format::general, precision)
                           .ptr);
#else
  text->append(digits,
               std::snprintf(digits, sizeof(digits), "%.*g", precision, value));
#endif
}

template <typename T>
bool NumberFromText(std::string_view text, T *value) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-')
    text.remove_prefix(1);
  if constexpr (std::is_integral_v<T>) {
    return FromChars(text, value);
  } else {
#ifdef __cpp_lib_to_chars
    if (FromChars(text, value)) return true;
#endif
    return RealFromCLibrary(std::string(text), value);
  }
}

template bool NumberFromText(std::string_view, int8 *);
template bool NumberFromText(std::string_view, int16 *);
template bool NumberFromText(std::string_view, int32 *);
template bool NumberFromText(std::string_view, int64 *);
template bool NumberFromText(std::string_view, uint8 *);
template bool NumberFromText(std::string_view, uint16 *);
template bool NumberFromText(std::string_view, uint32 *);
template bool NumberFromText(std::string_view, uint64 *);
template bool NumberFromText(std::string_view, float *);
template bool NumberFromText(std::string_view, double *);

std::string Quoted(std::string_view text) {
  constexpr size_t kLongest = 60;
  std::string quoted = "'";
  for (const char c : text.substr(0, kLongest)) {
    const auto byte = static_cast<uint8>(c);
    if (std::isprint(byte)) {
      quoted += c;
    } else {
      char escape[8];
      std::snprintf(escape, sizeof(escape), "\\x%02x", byte);
      quoted += escape;
    }
  }
  return quoted + (text.size() > kLongest ? "...'" : "'");
}

}  // namespace cortado
}  // namespace kaldi
