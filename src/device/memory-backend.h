#pragma once

#include <cstddef>

struct CUstream_st;

namespace kaldi {
inline namespace cortado {

using StreamHandle = CUstream_st *;

// Where the allocator's memory comes from.
class MemoryBackend {
 public:
  struct Capacity {
    size_t free_bytes;
    size_t total_bytes;
  };

  virtual ~MemoryBackend() = default;

  // Aligned to 256 bytes. Null if there is no room.
  virtual void *AcquireSegment(size_t bytes) = 0;
  // Lets the work now queued on `last_user`, which may be null, finish first.
  virtual void ReleaseSegment(void *segment,
                              StreamHandle last_user) noexcept = 0;
  virtual Capacity GetCapacity() = 0;

  // Virtual memory. The rest are called only if this is not 0, and with
  // multiples of it.
  virtual size_t PageBytes() { return 0; }
  // Null if there is no room.
  virtual void *ReserveAddresses(size_t /*bytes*/) { return nullptr; }
  virtual void FreeAddresses(void * /*first*/, size_t /*bytes*/) noexcept {}
  // False if there is no room. Each mapping is unmapped as a whole.
  virtual bool Map(void * /*first*/, size_t /*bytes*/) { return false; }
  virtual void Unmap(void * /*first*/, size_t /*bytes*/) noexcept {}
  // Waits for the stream's work, whether or not that fails.
  virtual void DrainStream(StreamHandle /*stream*/) noexcept {}
};

}  // namespace cortado
}  // namespace kaldi
