// The bytes of one audio file. Those of a large file stay in their stream, so
// that a long recording can be decoded in little memory.

#pragma once

#include <istream>
#include <string>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

struct EncodedAudio {
  // The first bytes, or all.
  std::string head;
  // The others are at `rest_start` of this stream, which reading them moves.
  std::istream *rest = nullptr;
  int64 rest_start = 0, rest_size = 0;
  // Of an Ogg file: where each of the streams that are chained in it ends.
  std::vector<int64> chain_ends = {};

  int64 Size() const { return static_cast<int64>(head.size()) + rest_size; }
  // Both give fewer bytes at the end.
  int64 Read(int64 offset, int64 count, char *out) const;
  std::string Bytes(int64 offset, int64 count) const;
};

}  // namespace cortado
}  // namespace kaldi
