// The primitives of Kaldi's binary and text formats. Readers throw on
// malformed or truncated input; whoever opened the stream adds its name.

#pragma once

#include <algorithm>
#include <cstdint>
#include <istream>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

// Writes "\0B" if `binary`; sets the precision of text.
void InitKaldiOutputStream(std::ostream &os, bool binary);
// Consumes "\0B" if it comes next, and returns whether it did.
bool ReadBinaryMarker(std::istream &is);

// T is bool, float, double or one of the 8 to 64-bit integers. Floats and
// doubles read each other; text accepts inf and nan.
template <typename T>
void WriteBasicType(std::ostream &os, bool binary, T value);
template <typename T>
void ReadBasicType(std::istream &is, bool binary, T *value);
template <typename T>
T ReadBasicType(std::istream &is, bool binary) {
  T value{};
  ReadBasicType(is, binary, &value);
  return value;
}

// Reads an int32 and refuses a negative one. `what` names it in the error.
int32 ReadCount(std::istream &is, bool binary, const char *what);

void WriteIntegerVector(std::ostream &os, bool binary,
                        const std::vector<int32> &values);
void ReadIntegerVector(std::istream &is, bool binary,
                       std::vector<int32> *values);
void WriteIntegerPairVector(std::ostream &os, bool binary,
                            const std::vector<std::pair<int32, int32>> &values);
void ReadIntegerPairVector(std::istream &is, bool binary,
                           std::vector<std::pair<int32, int32>> *values);

// A token is a word without whitespace, followed by one space.
void WriteToken(std::ostream &os, bool binary, std::string_view token);
std::string ReadToken(std::istream &is, bool binary);
void ExpectToken(std::istream &is, bool binary, std::string_view token);
// The next character, after whitespace if not `binary`; EOF at the end.
int Peek(std::istream &is, bool binary);
// The first character of the next token, not counting a leading '<'.
int PeekToken(std::istream &is, bool binary);

// Reads exactly `size` bytes.
void ReadBytes(std::istream &is, void *data, size_t size);

// How many of the `claimed` bytes to allocate before any has been read: what a
// file has left, or a fixed share of a pipe. Positive if `claimed` is.
size_t BytesToExpect(std::istream &is, size_t claimed);

// Reads `count` raw elements. `values` grows as data arrives, so a corrupt
// count fails at the end of the input instead of exhausting memory.
template <typename T, typename Allocator>
void ReadArray(std::istream &is, size_t count,
               std::vector<T, Allocator> *values) {
  const size_t bytes = std::min(count, SIZE_MAX / sizeof(T)) * sizeof(T);
  const size_t first_step = 1 + BytesToExpect(is, bytes) / sizeof(T);
  values->clear();
  while (values->size() < count) {
    const size_t have = values->size();
    values->resize(std::min(count, std::max(first_step, 2 * have)));
    ReadBytes(is, values->data() + have, (values->size() - have) * sizeof(T));
  }
}

}  // namespace cortado
}  // namespace kaldi
