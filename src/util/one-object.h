// Marks a stream in which nobody will read what follows the first object, so
// that the object's reader may look there. An archive's reader must not, since
// its writer may be waiting for an answer. ReadFrom() marks all but the
// standard input.

#pragma once

#include <istream>

namespace kaldi {
inline namespace cortado {

namespace internal {

inline long &OneObjectMark(std::istream &is) {
  static const int index = std::ios::xalloc();
  return is.iword(index);
}

}  // namespace internal

inline void MarkAsOneObject(std::istream &is) {
  internal::OneObjectMark(is) = 1;
}
inline bool HoldsOneObject(std::istream &is) {
  return internal::OneObjectMark(is) != 0;
}

}  // namespace cortado
}  // namespace kaldi
