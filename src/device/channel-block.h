#pragma once

#include "device/device-buffer.h"

namespace kaldi {
inline namespace cortado {

// The fixed device memory in which one audio stream keeps its state: the
// caller's, or else its own from the first use on.
class ChannelBlock {
 public:
  ChannelBlock() = default;
  // `lent` is aligned to 256 bytes, and outlives this object.
  explicit ChannelBlock(char *lent) : lent_(lent) {}

  // Every call gives the same size. The memory starts uninitialised.
  char *Get(const Stream &stream, size_t bytes, const char *owner) {
    if (lent_) return lent_;
    own_.Reserve(stream, bytes, owner);
    return own_.Data();
  }
  // Frees its own memory; what was lent stays.
  void Release() { own_ = {}; }

 private:
  char *lent_ = nullptr;
  DeviceBuffer<char> own_;
};

}  // namespace cortado
}  // namespace kaldi
