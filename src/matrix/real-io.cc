#include "matrix/real-io.h"

#include <cctype>
#include <type_traits>

#include "base/io-funcs.h"
#include "base/number-text.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace internal {

template <typename Real>
void WriteRealToken(std::ostream &os, char kind) {
  WriteToken(os, true,
             std::string{std::is_same_v<Real, float> ? 'F' : 'D', kind});
}

bool ReadRealToken(std::istream &is, char kind, const char *what) {
  const std::string token = ReadToken(is, true);
  if (token != std::string{'F', kind} && token != std::string{'D', kind})
    KALDI_ERR << "Expected " << what << " but found " << Quoted(token)
              << "; the input is corrupt or of another type.";
  return token[0] == 'D';
}

template <typename Real>
void WriteReals(std::ostream &os, bool binary, Span<const Real> values) {
  if (binary) {
    os.write(reinterpret_cast<const char *>(values.data),
             values.size * sizeof(Real));
    return;
  }
  std::string text;
  for (const Real value : values) {
    AppendReal(value, static_cast<int>(os.precision()), &text);
    text += ' ';
  }
  os << text;
}

template <typename Real>
void ReadBinaryReals(std::istream &is, bool stored_as_double, size_t count,
                     std::vector<Real> *values) {
  constexpr bool kWantDouble = std::is_same_v<Real, double>;
  if (stored_as_double == kWantDouble) {
    ReadArray(is, count, values);
    return;
  }
  std::vector<std::conditional_t<kWantDouble, float, double>> stored;
  ReadArray(is, count, &stored);
  values->assign(stored.begin(), stored.end());
}

template <typename Real>
std::vector<int32> ReadBracketedReals(std::istream &is, const char *what,
                                      std::vector<Real> *values) {
  if (Peek(is, false) != '[') {
    const std::string found = ReadToken(is, false);
    KALDI_ERR << "Expected " << what << ", starting with '[', but found "
              << Quoted(found) << "; the input is corrupt or of another type.";
  }
  values->clear();
  std::vector<int32> row_lengths;
  std::streambuf &buffer = *is.rdbuf();
  bool in_row = false;
  for (int c = buffer.snextc(); c != ']'; c = buffer.sgetc()) {
    if (c == ';' || std::isspace(c)) {
      if (c == ';' || c == '\n' || c == '\r') in_row = false;
      buffer.sbumpc();
      continue;
    }
    values->push_back(ReadBasicType<Real>(is, false));
    if (!std::exchange(in_row, true)) row_lengths.push_back(0);
    ++row_lengths.back();
  }
  if (buffer.snextc() == '\r') buffer.sbumpc();
  if (buffer.sgetc() == '\n') buffer.sbumpc();
  return row_lengths;
}

template void WriteRealToken<float>(std::ostream &, char);
template void WriteRealToken<double>(std::ostream &, char);
template void WriteReals(std::ostream &, bool, Span<const float>);
template void WriteReals(std::ostream &, bool, Span<const double>);
template void ReadBinaryReals(std::istream &, bool, size_t,
                              std::vector<float> *);
template void ReadBinaryReals(std::istream &, bool, size_t,
                              std::vector<double> *);
template std::vector<int32> ReadBracketedReals(std::istream &, const char *,
                                               std::vector<float> *);
template std::vector<int32> ReadBracketedReals(std::istream &, const char *,
                                               std::vector<double> *);

IndexRange ParseIndexRange(const std::string &text, int32 size,
                           bool of_frames) {
  constexpr int32 kMostExtraFrames = 3;
  if (text.empty() || text == ":") return {0, size};
  const std::vector<std::string> ends = Split(text, ":", false);
  int32 first = 0, last = 0;
  if (ends.size() != 2 || !ParseNumber(ends[0], &first) ||
      !ParseNumber(ends[1], &last))
    KALDI_ERR << "Invalid range " << text
              << "; write FIRST:LAST, or : for all.";
  if (first < 0 || first > last || first >= size ||
      last - size >= (of_frames ? kMostExtraFrames : 0))
    KALDI_ERR << "The range " << text << " is not within 0:" << size - 1
              << "; correct it.";
  if (last >= size) {
    KALDI_WARN << "The range " << text << " is cut short to end at " << size - 1
               << ".";
    last = size - 1;
  }
  return {first, last - first + 1};
}

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
