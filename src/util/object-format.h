// How a value is stored as a whole file, or after a key in an archive.

#pragma once

#include <string>
#include <vector>

#include "base/io-funcs.h"

namespace kaldi {
inline namespace cortado {

// By default, the binary marker and then T's own Read(is, binary) or
// Write(os, binary). Specialise this for types that are stored otherwise.
template <typename T>
struct ObjectFormat {
  static void Read(std::istream &is, T *object) {
    const bool binary = ReadBinaryMarker(is);
    object->Read(is, binary);
  }
  static void Write(std::ostream &os, bool binary, const T &object) {
    InitKaldiOutputStream(os, binary);
    object.Write(os, binary);
  }
};

// Specialise this for types that take a range, as in "feats.ark:12[0:9,2:5]".
template <typename T>
struct ObjectRange {
  static T Extract(const T & /*object*/, const std::string &range) {
    KALDI_ERR << "The range [" << range
              << "] applies only to matrices and vectors; remove it.";
  }
};

}  // namespace cortado
}  // namespace kaldi

// Declares ObjectFormat<...>, whose two functions a source file then defines.
#define KALDI_DECLARE_OBJECT_FORMAT(...)                                    \
  template <>                                                               \
  struct ObjectFormat<__VA_ARGS__> {                                        \
    using Object = __VA_ARGS__;                                             \
    static void Read(std::istream &is, Object *object);                     \
    static void Write(std::ostream &os, bool binary, const Object &object); \
  }

namespace kaldi {
inline namespace cortado {

KALDI_DECLARE_OBJECT_FORMAT(bool);
KALDI_DECLARE_OBJECT_FORMAT(int32);
KALDI_DECLARE_OBJECT_FORMAT(float);
KALDI_DECLARE_OBJECT_FORMAT(double);
KALDI_DECLARE_OBJECT_FORMAT(std::vector<int32>);
KALDI_DECLARE_OBJECT_FORMAT(std::vector<std::vector<int32>>);
KALDI_DECLARE_OBJECT_FORMAT(std::vector<std::pair<int32, int32>>);
// One word on a line, as in utt2spk; always text.
KALDI_DECLARE_OBJECT_FORMAT(std::string);
// The words of a line, as in spk2utt or a transcript; always text.
KALDI_DECLARE_OBJECT_FORMAT(std::vector<std::string>);

}  // namespace cortado
}  // namespace kaldi
