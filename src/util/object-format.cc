#include "util/object-format.h"

#include "base/number-text.h"
#include "base/text-line.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

using IntegerPair = std::pair<int32, int32>;

// A text object is the rest of its line.
std::string ReadLine(std::istream &is) {
  std::string line;
  if (!ReadTextLine(is, &line))
    KALDI_ERR << "The input ends too early; it is truncated or empty, so make "
                 "or copy it again.";
  return line;
}

std::vector<int32> IntegersOf(std::string_view text) {
  return ParseIntegers(text, " \t\r", "a list of integers");
}

std::vector<std::string> ReadWords(std::istream &is) {
  if (ReadBinaryMarker(is))
    KALDI_ERR << "Expected text but found binary data; write it with ark,t.";
  std::string line;
  ReadTextLine(is, &line);
  if (line.find('\0') != std::string::npos)
    KALDI_ERR << "The line " << Quoted(line)
              << " holds a zero byte; remove it.";
  return Split(line);
}

void EndLine(std::ostream &os, bool binary) {
  if (!binary) os << '\n';
}

template <typename T>
T ReadScalar(std::istream &is) {
  if (ReadBinaryMarker(is)) return ReadBasicType<T>(is, true);
  const std::string line = ReadLine(is);
  std::istringstream text(line);
  if (Split(line).size() == 1) {
    const T value = ReadBasicType<T>(text, false);
    if (Peek(text, false) == EOF) return value;
  }
  KALDI_ERR << "Expected one value on the line but found " << Quoted(line)
            << ".";
}

template <typename T>
void WriteScalar(std::ostream &os, bool binary, T value) {
  InitKaldiOutputStream(os, binary);
  WriteBasicType(os, binary, value);
  EndLine(os, binary);
}

// Unlike in WriteIntegerVector, each element has its own size byte.
std::vector<int32> ReadBinaryIntegers(std::istream &is) {
  std::vector<int32> values;
  for (int32 left = ReadCount(is, true, "list length"); left > 0; --left)
    values.push_back(ReadBasicType<int32>(is, true));
  return values;
}

void WriteLength(std::ostream &os, bool binary, size_t length) {
  if (binary) WriteBasicType(os, binary, static_cast<int32>(length));
}

void WriteIntegers(std::ostream &os, bool binary,
                   const std::vector<int32> &values) {
  WriteLength(os, binary, values.size());
  for (const int32 value : values) WriteBasicType(os, binary, value);
}

}  // namespace

#define KALDI_DEFINE_SCALAR_FORMAT(T)                            \
  void ObjectFormat<T>::Read(std::istream &is, Object *object) { \
    *object = ReadScalar<T>(is);                                 \
  }                                                              \
  void ObjectFormat<T>::Write(std::ostream &os, bool binary,     \
                              const Object &object) {            \
    WriteScalar(os, binary, object);                             \
  }
KALDI_DEFINE_SCALAR_FORMAT(bool)
KALDI_DEFINE_SCALAR_FORMAT(int32)
KALDI_DEFINE_SCALAR_FORMAT(float)
KALDI_DEFINE_SCALAR_FORMAT(double)

void ObjectFormat<std::vector<int32>>::Read(std::istream &is, Object *object) {
  *object =
      ReadBinaryMarker(is) ? ReadBinaryIntegers(is) : IntegersOf(ReadLine(is));
}

void ObjectFormat<std::vector<int32>>::Write(std::ostream &os, bool binary,
                                             const Object &object) {
  InitKaldiOutputStream(os, binary);
  WriteIntegers(os, binary, object);
  EndLine(os, binary);
}

void ObjectFormat<std::vector<std::vector<int32>>>::Read(std::istream &is,
                                                         Object *object) {
  object->clear();
  if (ReadBinaryMarker(is)) {
    for (int32 left = ReadCount(is, true, "list length"); left > 0; --left)
      object->push_back(ReadBinaryIntegers(is));
    return;
  }
  std::vector<std::string> lists = Split(ReadLine(is), ";", false);
  if (!Trim(lists.back()).empty())
    KALDI_ERR << "The list " << Quoted(lists.back()) << " must end with ';'.";
  lists.pop_back();
  for (const std::string &list : lists) object->push_back(IntegersOf(list));
}

void ObjectFormat<std::vector<std::vector<int32>>>::Write(
    std::ostream &os, bool binary, const Object &object) {
  InitKaldiOutputStream(os, binary);
  WriteLength(os, binary, object.size());
  for (const std::vector<int32> &list : object) {
    WriteIntegers(os, binary, list);
    if (!binary) os << "; ";
  }
  EndLine(os, binary);
}

void ObjectFormat<std::vector<IntegerPair>>::Read(std::istream &is,
                                                  Object *object) {
  object->clear();
  if (ReadBinaryMarker(is)) {
    for (int32 left = ReadCount(is, true, "list length"); left > 0; --left) {
      const auto first = ReadBasicType<int32>(is, true);
      object->emplace_back(first, ReadBasicType<int32>(is, true));
    }
    return;
  }
  const std::string line = ReadLine(is);
  for (const std::string &piece : Split(Trim(line), ";")) {
    const std::vector<int32> pair = IntegersOf(piece);
    if (pair.size() != 2)
      KALDI_ERR << "Expected two integers but found " << Quoted(piece)
                << "; write pairs as in '1 2 ; 3 4'.";
    object->emplace_back(pair[0], pair[1]);
  }
}

void ObjectFormat<std::vector<IntegerPair>>::Write(std::ostream &os,
                                                   bool binary,
                                                   const Object &object) {
  InitKaldiOutputStream(os, binary);
  WriteLength(os, binary, object.size());
  for (size_t i = 0; i < object.size(); ++i) {
    if (!binary && i > 0) os << "; ";
    WriteBasicType(os, binary, object[i].first);
    WriteBasicType(os, binary, object[i].second);
  }
  EndLine(os, binary);
}

void ObjectFormat<std::string>::Read(std::istream &is, Object *object) {
  std::vector<std::string> words = ReadWords(is);
  if (words.size() != 1)
    KALDI_ERR << "Expected one word on the line but found " << words.size()
              << ".";
  *object = std::move(words[0]);
}

void ObjectFormat<std::string>::Write(std::ostream &os, bool /*binary*/,
                                      const Object &object) {
  if (Split(object) != std::vector<std::string>{object})
    KALDI_ERR << "Cannot write " << Quoted(object)
              << "; use one word without whitespace.";
  os << object << '\n';
}

void ObjectFormat<std::vector<std::string>>::Read(std::istream &is,
                                                  Object *object) {
  *object = ReadWords(is);
}

void ObjectFormat<std::vector<std::string>>::Write(std::ostream &os,
                                                   bool /*binary*/,
                                                   const Object &object) {
  for (const std::string &word : object) WriteToken(os, false, word);
  os << '\n';
}

}  // namespace cortado
}  // namespace kaldi
