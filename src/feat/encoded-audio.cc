#include "feat/encoded-audio.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

int64 EncodedAudio::Read(int64 offset, int64 count, char *out) const {
  count = std::min(count, Size() - offset);
  if (count <= 0) return 0;
  const auto head_size = static_cast<int64>(head.size());
  const auto done = offset < head_size
                        ? static_cast<int64>(head.copy(out, count, offset))
                        : 0;
  if (done == count) return done;
  rest->clear();
  rest->seekg(rest_start + offset + done - head_size);
  return done + rest->read(out + done, count - done).gcount();
}

std::string EncodedAudio::Bytes(int64 offset, int64 count) const {
  std::string bytes(count, '\0');
  bytes.resize(Read(offset, count, bytes.data()));
  return bytes;
}

}  // namespace cortado
}  // namespace kaldi
