// Blocks of one size that come and go in thousands, such as the memory of audio
// streams. They are taken from the allocator a slab at a time, and a slab goes
// back when all its blocks have.

#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <set>

#include "device/device-buffer.h"

namespace kaldi {
inline namespace cortado {

// Thread-safe.
class BlockPool {
 public:
  struct Return {
    BlockPool *pool;
    void operator()(char *block) const noexcept { pool->GiveBack(block); }
  };
  // Any of the device's streams may use it, and must be done with it before it
  // is destroyed. It must not outlive the pool.
  using Block = std::unique_ptr<char, Return>;

  // No work may be queued on `stream`, which must outlive this object.
  BlockPool(const Stream &stream, size_t block_bytes, int32 blocks_in_a_slab,
            const char *owner);

  // Aligned to 256 bytes. Null if there is no room.
  Block TryTake();

 private:
  struct Slab {
    DeviceBuffer<char> memory;
    size_t num_taken = 0;
  };

  bool AddSlab();
  void GiveBack(char *block) noexcept;
  std::map<char *, Slab>::iterator SlabOf(char *block);

  const Stream &stream_;
  const size_t block_bytes_, blocks_in_a_slab_;
  const char *const owner_;
  std::mutex mutex_;
  std::map<char *, Slab> slabs_;  // by address
  // The lowest is taken first, so that the last slabs drain.
  std::set<char *> free_;
  // Asking a full card is slow, so it is not asked again at once.
  std::chrono::steady_clock::time_point next_try_;
};

}  // namespace cortado
}  // namespace kaldi
