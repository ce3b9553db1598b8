// The allocator behind all device memory. It takes memory from the driver only
// when asked for some, and keeps freed blocks for the stream that used them,
// whose order makes reuse safe without waiting.

#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/kaldi-error.h"
#include "device/allocator-options.h"
#include "device/call-site.h"
#include "device/memory-backend.h"

namespace kaldi {
inline namespace cortado {

class OutOfMemoryError : public KaldiFatalError {
 public:
  using KaldiFatalError::KaldiFatalError;
};

struct CuMemoryStats {
  size_t live_bytes = 0;  // handed out and not yet freed
  size_t held_bytes = 0;  // taken from the backend
  size_t peak_live_bytes = 0;
  size_t peak_held_bytes = 0;
  int64 num_allocations = 0;
  int64 num_segments_acquired = 0;  // or mappings
};

// Thread-safe.
class CuMemoryAllocator {
 public:
  CuMemoryAllocator(MemoryBackend *backend, const CuAllocatorOptions &options);
  // Releases everything, live blocks included.
  ~CuMemoryAllocator();

  // Takes or returns memory at once, as the new settings ask.
  void SetOptions(const CuAllocatorOptions &options);
  // Whether a full card is waited for, for up to the options' `wait_seconds`.
  void SetWaiting(bool waits);

  // Aligned to 256 bytes and usable in `stream`'s order. `owner` is copied.
  // Throws OutOfMemoryError, with a report, if there is no room even without
  // the cache.
  void *Allocate(size_t bytes, StreamHandle stream, const char *owner,
                 CallSite site = {});
  // The same, but null if there is no room now. It neither waits nor reports.
  void *TryAllocate(size_t bytes, StreamHandle stream, const char *owner,
                    CallSite site = {});
  // The block is reused in the order of the stream that allocated it, so that
  // stream must run after any other that still has work queued on the block.
  void Free(void *memory) noexcept;
  // Offers the memory of a stream that has finished its work to the others.
  void RetireStream(StreamHandle stream) noexcept;
  // Returns unused memory to the backend until at most `bytes` are held.
  void Trim(size_t bytes) noexcept;

  // Bracket the recording of a CUDA graph on this thread. Meanwhile nothing is
  // returned to the backend, and the blocks that this thread frees stay live:
  // free them once the graph is gone.
  void BeginCapture();
  std::vector<void *> EndCapture() noexcept;

  // --cuda-memory-proportion of the card, or the limit if that is less. Pools
  // should be sized to fit it.
  size_t BudgetBytes() const;
  // The card's size, or the limit if that is less.
  size_t CapacityBytes() const;
  CuMemoryStats Stats() const;
  // The bytes that each has live, largest first.
  std::vector<std::pair<std::string, size_t>> Owners() const;
  // Live, held and free bytes, and the largest owners.
  std::string Report() const;
  // The live blocks and the latest events.
  void DumpHistory(std::ostream &os) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace cortado
}  // namespace kaldi
