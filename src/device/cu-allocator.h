// The allocator behind all device memory. It takes segments from the driver
// only when asked for memory, and keeps freed blocks for the stream that used
// them, whose order makes reuse safe without waiting.

#pragma once

#include <memory>
#include <string>

#include "base/kaldi-types.h"
#include "util/options-itf.h"

struct CUstream_st;

namespace kaldi {
inline namespace cortado {

struct CuAllocatorOptions {
  bool cache_memory = true;
  BaseFloat memory_proportion = 0.5f;

  void Register(OptionsItf *options);
  void Check() const;
};

// Read when a GPU is selected.
extern CuAllocatorOptions g_allocator_options;
void RegisterCuAllocatorOptions(OptionsItf *options);

using StreamHandle = CUstream_st *;

// Where segments come from.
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
};

struct CuMemoryStats {
  size_t live_bytes = 0;  // handed out and not yet freed
  size_t held_bytes = 0;  // taken from the backend
  size_t peak_live_bytes = 0;
  size_t peak_held_bytes = 0;
  int64 num_allocations = 0;
  int64 num_segments_acquired = 0;
};

// Thread-safe.
class CuMemoryAllocator {
 public:
  CuMemoryAllocator(MemoryBackend *backend, const CuAllocatorOptions &options);
  // Releases everything, live blocks included.
  ~CuMemoryAllocator();

  // Aligned to 256 bytes and usable in `stream`'s order. `owner` must outlive
  // the block. Throws, with a report, if there is no room even without the
  // cache.
  void *Allocate(size_t bytes, StreamHandle stream, const char *owner);
  // The block is reused in the order of the stream that allocated it, so that
  // stream must run after any other that still has work queued on the block.
  void Free(void *memory) noexcept;
  // Offers the memory of a stream that has finished its work to the others.
  void RetireStream(StreamHandle stream) noexcept;
  // Returns unused segments to the backend until at most `bytes` are held.
  void Trim(size_t bytes) noexcept;

  // --cuda-memory-proportion of the card. Pools should be sized to fit it.
  size_t BudgetBytes() const;
  CuMemoryStats Stats() const;
  // Live, held and free bytes, and the largest owners.
  std::string Report() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace cortado
}  // namespace kaldi
