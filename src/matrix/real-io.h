// What the stored forms of vectors and matrices have in common.

#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "base/span.h"

namespace kaldi {
inline namespace cortado {

namespace internal {

// Writes the binary token of `kind` ('V', 'M' or 'P') in Real's precision.
template <typename Real>
void WriteRealToken(std::ostream &os, char kind);
// Reads such a token, and returns whether doubles follow. `what` names the
// object in the error.
bool ReadRealToken(std::istream &is, char kind, const char *what);

// Text has a space after each value.
template <typename Real>
void WriteReals(std::ostream &os, bool binary, Span<const Real> values);
template <typename Real>
void ReadBinaryReals(std::istream &is, bool stored_as_double, size_t count,
                     std::vector<Real> *values);

// Reads "[ ... ]" and the end of its line. Returns the length of each row that
// is not empty; a newline or a semicolon ends a row.
template <typename Real>
std::vector<int32> ReadBracketedReals(std::istream &is, const char *what,
                                      std::vector<Real> *values);

struct IndexRange {
  int32 first;
  int32 count;
};
// Parses "first:last", both included, or ":" for all `size` indexes. With
// `of_frames`, a range that ends just past `size` is cut short with a warning,
// since segment times are rounded.
IndexRange ParseIndexRange(const std::string &text, int32 size, bool of_frames);

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
