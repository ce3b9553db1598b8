// Memory that is taken once and serves the short-lived buffers of work that
// repeats, which then neither calls the allocator nor can run out.

#pragma once

#include <algorithm>

#include "device/device-buffer.h"

namespace kaldi {
inline namespace cortado {

class ScratchMemory {
 public:
  // Empty at first. `stream` must outlive this object.
  explicit ScratchMemory(const Stream &stream) : stream_(stream) {}

  // Takes room for all that the latest scope allocated, and `margin` more.
  void FitLatestScope(size_t margin, const char *owner) {
    memory_.Reserve(stream_, used_ + margin, owner);
    first_ = memory_.Data();
  }

  // While one lives, the stream's allocations come from here, one after another
  // from the start, and from its allocator once there is no room. They must end
  // before it does, and no other thread may use the stream.
  class Scope {
   public:
    explicit Scope(ScratchMemory *scratch) : stream_(scratch->stream_) {
      scratch->used_ = 0;
      stream_.scratch_ = scratch;
    }
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope() { stream_.scratch_ = nullptr; }

   private:
    const Stream &stream_;
  };

 private:
  friend class Stream;

  void *Take(size_t bytes) {
    constexpr size_t kAlignment = 256;
    const size_t start = std::exchange(
        used_,
        used_ + RoundUpToMultiple(std::max<size_t>(bytes, 1), kAlignment));
    return used_ <= memory_.Size() ? first_ + start : nullptr;
  }
  bool Holds(const void *address) const {
    return reinterpret_cast<uintptr_t>(address) -
               reinterpret_cast<uintptr_t>(first_) <
           memory_.Size();
  }

  const Stream &stream_;
  DeviceBuffer<char> memory_;
  char *first_ = nullptr;
  size_t used_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
