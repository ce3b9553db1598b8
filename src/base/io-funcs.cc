#include "base/io-funcs.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <type_traits>

#include "base/number-text.h"
#include "base/text-line.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr size_t kLongestToken = 1 << 16;
constexpr int kTextPrecision = 7;

[[noreturn]] void FailAtEnd() {
  KALDI_ERR << "The input ends too early; it is truncated or empty, so make "
               "or copy it again.";
}

bool IsSpace(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

// These bypass istream's per-call checks, which cost more than a small read.
int NextByte(std::istream &is) {
  const int c = is.rdbuf()->sbumpc();
  if (c == EOF) FailAtEnd();
  return c;
}

void WriteBytes(std::ostream &os, const void *data, size_t size) {
  const auto count = static_cast<std::streamsize>(size);
  if (size > 0 &&
      os.rdbuf()->sputn(static_cast<const char *>(data), count) != count)
    os.setstate(std::ios::badbit);
}

int SkipSpace(std::istream &is) {
  std::streambuf &buffer = *is.rdbuf();
  int c = buffer.sgetc();
  while (IsSpace(c)) c = buffer.snextc();
  return c;
}

// Skips whitespace, then reads characters while `belongs` accepts them.
template <typename Predicate>
std::string ReadRun(std::istream &is, Predicate belongs) {
  int c = SkipSpace(is);
  if (c == EOF) FailAtEnd();
  std::string run;
  for (; c != EOF && belongs(c); c = is.rdbuf()->snextc()) {
    run += static_cast<char>(c);
    if (run.size() > kLongestToken)
      KALDI_ERR << "Expected a word but found " << Quoted(run)
                << "; the input is corrupt or of another type.";
  }
  return run;
}

template <typename T>
T ReadRaw(std::istream &is) {
  T value;
  ReadBytes(is, &value, sizeof(value));
  return value;
}

// The byte before a binary number: its size, negated for unsigned types.
template <typename T>
constexpr uint8 kSizeByte = static_cast<uint8>(std::is_unsigned_v<T>
                                                   ? 256 - sizeof(T)
                                                   : sizeof(T));

template <typename T>
constexpr const char *kTypeName =
    std::is_integral_v<T> ? "an integer" : "a real number";

template <typename T>
T ReadBinaryNumber(std::istream &is) {
  const int size = NextByte(is);
  if constexpr (std::is_floating_point_v<T>) {
    if (size == sizeof(float)) return static_cast<T>(ReadRaw<float>(is));
    if (size == sizeof(double)) return static_cast<T>(ReadRaw<double>(is));
  } else {
    if (size == kSizeByte<T>) return ReadRaw<T>(is);
  }
  KALDI_ERR << "Expected " << kTypeName<T> << " of " << sizeof(T)
            << " bytes but found the size byte " << size
            << "; the input is corrupt or of another type.";
}

template <typename T>
T ReadTextNumber(std::istream &is) {
  std::string word = ReadRun(is, [](int c) {
    return (c >= '0' && c <= '9') || c == '.' || c == '-' || c == '+' ||
           std::isalpha(c);
  });
  T value{};
  if (NumberFromText(word, &value)) return value;
  if (word.empty()) word = ReadToken(is, false);
  KALDI_ERR << "Expected " << kTypeName<T> << " but found " << Quoted(word)
            << "; the input is corrupt or of another type.";
}

void ExpectCharacter(std::istream &is, char expected) {
  SkipSpace(is);
  const auto found = static_cast<char>(NextByte(is));
  if (found != expected)
    KALDI_ERR << "Expected '" << expected << "' but found "
              << Quoted({&found, 1})
              << "; the input is corrupt or of another type.";
}

using IntegerPair = std::pair<int32, int32>;
static_assert(sizeof(IntegerPair) == 2 * sizeof(int32));

void WriteElement(std::ostream &os, int32 value) { os << value << ' '; }
void WriteElement(std::ostream &os, const IntegerPair &pair) {
  os << pair.first << ',' << pair.second << ' ';
}
void ReadElement(std::istream &is, int32 *value) {
  *value = ReadTextNumber<int32>(is);
}
void ReadElement(std::istream &is, IntegerPair *pair) {
  ReadElement(is, &pair->first);
  ExpectCharacter(is, ',');
  ReadElement(is, &pair->second);
}

template <typename Element>
void WriteList(std::ostream &os, bool binary,
               const std::vector<Element> &values) {
  if (binary) {
    WriteBasicType(os, binary, static_cast<int32>(values.size()));
    WriteBytes(os, values.data(), values.size() * sizeof(Element));
    return;
  }
  os << "[ ";
  for (const Element &value : values) WriteElement(os, value);
  os << "]\n";
}

template <typename Element>
void ReadList(std::istream &is, bool binary, std::vector<Element> *values) {
  if (binary) {
    ReadArray(is, ReadCount(is, binary, "list length"), values);
    return;
  }
  values->clear();
  ExpectCharacter(is, '[');
  while (SkipSpace(is) != ']') ReadElement(is, &values->emplace_back());
  NextByte(is);
}

}  // namespace

void InitKaldiOutputStream(std::ostream &os, bool binary) {
  if (binary) WriteBytes(os, "\0B", 2);
  if (os.precision() < kTextPrecision) os.precision(kTextPrecision);
}

bool ReadBinaryMarker(std::istream &is) {
  if (is.rdbuf()->sgetc() != '\0') {
    SkipByteOrderMark(is);
    return false;
  }
  NextByte(is);
  if (NextByte(is) != 'B')
    KALDI_ERR << "The input is neither text nor in Kaldi's binary format; it "
                 "is corrupt or of another type.";
  return true;
}

template <typename T>
void WriteBasicType(std::ostream &os, bool binary, T value) {
  if constexpr (std::is_same_v<T, bool>) {
    WriteBytes(os, value ? "T " : "F ", binary ? 1 : 2);
  } else if (binary) {
    uint8 bytes[1 + sizeof(T)] = {kSizeByte<T>};
    std::memcpy(bytes + 1, &value, sizeof(T));
    WriteBytes(os, bytes, sizeof(bytes));
  } else {
    std::string text;
    if constexpr (std::is_integral_v<T>)
      text = std::to_string(value);
    else
      AppendReal(value, static_cast<int>(os.precision()), &text);
    text += ' ';
    WriteBytes(os, text.data(), text.size());
  }
}

template <typename T>
void ReadBasicType(std::istream &is, bool binary, T *value) {
  if constexpr (std::is_same_v<T, bool>) {
    if (!binary) SkipSpace(is);
    const auto found = static_cast<char>(NextByte(is));
    if (found != 'T' && found != 'F')
      KALDI_ERR << "Expected T or F but found " << Quoted({&found, 1})
                << "; the input is corrupt or of another type.";
    *value = found == 'T';
  } else {
    *value = binary ? ReadBinaryNumber<T>(is) : ReadTextNumber<T>(is);
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define KALDI_INSTANTIATE_BASIC_TYPE(T)                  \
  template void WriteBasicType(std::ostream &, bool, T); \
  template void ReadBasicType(std::istream &, bool, T *)
// NOLINTEND(bugprone-macro-parentheses)
KALDI_INSTANTIATE_BASIC_TYPE(bool);
KALDI_INSTANTIATE_BASIC_TYPE(int8);
KALDI_INSTANTIATE_BASIC_TYPE(int16);
KALDI_INSTANTIATE_BASIC_TYPE(int32);
KALDI_INSTANTIATE_BASIC_TYPE(int64);
KALDI_INSTANTIATE_BASIC_TYPE(uint8);
KALDI_INSTANTIATE_BASIC_TYPE(uint16);
KALDI_INSTANTIATE_BASIC_TYPE(uint32);
KALDI_INSTANTIATE_BASIC_TYPE(uint64);
KALDI_INSTANTIATE_BASIC_TYPE(float);
KALDI_INSTANTIATE_BASIC_TYPE(double);

int32 ReadCount(std::istream &is, bool binary, const char *what) {
  const auto count = ReadBasicType<int32>(is, binary);
  if (count < 0)
    KALDI_ERR << "Found a negative " << what << " (" << count
              << "); the input is corrupt.";
  return count;
}

void WriteIntegerVector(std::ostream &os, bool binary,
                        const std::vector<int32> &values) {
  WriteList(os, binary, values);
}

void ReadIntegerVector(std::istream &is, bool binary,
                       std::vector<int32> *values) {
  ReadList(is, binary, values);
}

void WriteIntegerPairVector(std::ostream &os, bool binary,
                            const std::vector<IntegerPair> &values) {
  WriteList(os, binary, values);
}

void ReadIntegerPairVector(std::istream &is, bool binary,
                           std::vector<IntegerPair> *values) {
  ReadList(is, binary, values);
}

void WriteToken(std::ostream &os, bool /*binary*/, std::string_view token) {
  if (token.empty() || std::any_of(token.begin(), token.end(), IsSpace))
    KALDI_ERR << "Cannot write the name " << Quoted(token)
              << "; use one word without whitespace.";
  WriteBytes(os, token.data(), token.size());
  WriteBytes(os, " ", 1);
}

std::string ReadToken(std::istream &is, bool binary) {
  std::string token = ReadRun(is, [](int c) { return !IsSpace(c); });
  // Text that a person saved may end right after its last token.
  if (is.rdbuf()->sbumpc() == EOF && binary) FailAtEnd();
  return token;
}

void ExpectToken(std::istream &is, bool binary, std::string_view token) {
  const std::string found = ReadToken(is, binary);
  if (found != token)
    KALDI_ERR << "Expected " << token << " but found " << Quoted(found)
              << "; the input is corrupt or of another type.";
}

int Peek(std::istream &is, bool binary) {
  const int c = binary ? is.rdbuf()->sgetc() : SkipSpace(is);
  if (c == EOF) is.setstate(std::ios::eofbit);
  return c;
}

int PeekToken(std::istream &is, bool binary) {
  const int first = Peek(is, binary);
  if (first != '<') return first;
  const int second = is.rdbuf()->snextc();
  is.rdbuf()->sungetc();
  return second;
}

size_t BytesToExpect(std::istream &is, size_t claimed) {
  constexpr size_t kNotWorthAsking = 64 << 10, kFromPipe = 16 << 20;
  if (claimed <= kNotWorthAsking) return claimed;
  std::streambuf &buffer = *is.rdbuf();
  const std::streamoff here = buffer.pubseekoff(0, std::ios::cur, std::ios::in);
  if (here < 0) return std::min(claimed, kFromPipe);
  const std::streamoff end = buffer.pubseekoff(0, std::ios::end, std::ios::in);
  buffer.pubseekpos(here, std::ios::in);
  return std::clamp<size_t>(std::max(end, here) - here, kNotWorthAsking,
                            claimed);
}

void ReadBytes(std::istream &is, void *data, size_t size) {
  const auto count = static_cast<std::streamsize>(size);
  if (size > 0 && is.rdbuf()->sgetn(static_cast<char *>(data), count) != count)
    FailAtEnd();
}

}  // namespace cortado
}  // namespace kaldi
