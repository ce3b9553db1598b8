// The allocator's records, and the two indexes that make it fast.

#pragma once

#include <array>
#include <vector>

#include "base/kaldi-types.h"
#include "device/call-site.h"
#include "device/memory-backend.h"

namespace kaldi {
inline namespace cortado {

namespace internal {

constexpr size_t kBlockAlignment = 256;

class BlockCache;

// Part of a segment or of a range of addresses.
struct Block {
  enum State : uint8 {
    kLive,
    kCached,  // free, but work on its cache's stream may still use it
    kIdle,    // free for any stream
    kUnmapped,
  };

  char *address = nullptr;
  size_t bytes = 0;
  Block *before = nullptr, *after = nullptr;   // its neighbours in memory
  Block *previous = nullptr, *next = nullptr;  // in its cache's list
  BlockCache *cache = nullptr;                 // null if it has no stream
  State state = kLive;
  bool small = false;
  bool in_segment = false;

  // While it is live.
  const char *owner = nullptr;
  CallSite site;
  uint64 event = 0;  // the number of its allocation in the history

  char *End() const { return address + bytes; }
  bool IsFree() const { return state == kCached || state == kIdle; }
  bool IsAlone() const { return !before && !after; }
};

// The free blocks of one stream and domain, in lists whose sizes are 3% apart.
class BlockCache {
 public:
  explicit BlockCache(StreamHandle of_stream) : stream(of_stream) {}

  void Insert(Block *block) {
    const size_t list = ListOf(block->bytes);
    block->previous = nullptr;
    block->next = lists_[list];
    if (block->next) block->next->previous = block;
    lists_[list] = block;
    occupied_[list / 64] |= uint64{1} << list % 64;
  }

  void Remove(Block *block) {
    if (block->next) block->next->previous = block->previous;
    if (block->previous) {
      block->previous->next = block->next;
      return;
    }
    const size_t list = ListOf(block->bytes);
    lists_[list] = block->next;
    if (!block->next) occupied_[list / 64] &= ~(uint64{1} << list % 64);
  }

  // Nearly the smallest that is large enough, or null.
  Block *Find(size_t bytes) const {
    const size_t list = ListOf(bytes);
    if (Block *block = BestOf(list, bytes)) return block;
    uint64 mask = ~uint64{0} << (list + 1) % 64;
    for (size_t word = (list + 1) / 64; word < occupied_.size();
         ++word, mask = ~uint64{0})
      if (const uint64 bits = occupied_[word] & mask)
        return BestOf(64 * word + __builtin_ctzll(bits), bytes);
    return nullptr;
  }

  const StreamHandle stream;

 private:
  static constexpr int kStepBits = 5, kMostExamined = 8;
  static constexpr size_t kNumLists = 2048;  // for any 64-bit size

  static size_t ListOf(size_t bytes) {
    const uint64 units = bytes / kBlockAlignment;
    const int shift = 63 - kStepBits - __builtin_clzll(units | 1 << kStepBits);
    return (static_cast<size_t>(shift) << kStepBits) + (units >> shift);
  }

  Block *BestOf(size_t list, size_t bytes) const {
    Block *best = nullptr, *block = lists_[list];
    for (int i = 0; block && i < kMostExamined; ++i, block = block->next) {
      if (block->bytes == bytes) return block;
      if (block->bytes > bytes && (!best || block->bytes < best->bytes))
        best = block;
    }
    return best;
  }

  std::array<uint64, kNumLists / 64> occupied_{};
  std::array<Block *, kNumLists> lists_{};
};

// The live blocks by address: a hash table chained through Block::next.
class LiveBlocks {
 public:
  void Insert(Block *block) {
    if (++size_ > buckets_.size() / 2) Grow();
    Link(block);
  }

  // Both give null if there is none.
  const Block *Find(const void *address) { return *LinkTo(address); }
  Block *Extract(const void *address) {
    Block **link = LinkTo(address);
    Block *block = *link;
    if (!block) return nullptr;
    *link = block->next;
    --size_;
    return block;
  }

  std::vector<Block *> All() const {
    std::vector<Block *> blocks;
    for (Block *block : buckets_)
      for (; block; block = block->next) blocks.push_back(block);
    return blocks;
  }

 private:
  Block *&Bucket(const void *address) {
    constexpr uint64 kGoldenRatio = 0x9e3779b97f4a7c15;
    return buckets_[reinterpret_cast<uintptr_t>(address) / kBlockAlignment *
                        kGoldenRatio >>
                    (64 - bits_)];
  }
  Block **LinkTo(const void *address) {
    Block **link = &Bucket(address);
    while (*link && (*link)->address != address) link = &(*link)->next;
    return link;
  }
  void Link(Block *block) {
    Block *&first = Bucket(block->address);
    block->next = first;
    first = block;
  }
  void Grow() {
    const std::vector<Block *> blocks = All();
    buckets_.assign(size_t{1} << ++bits_, nullptr);
    for (Block *block : blocks) Link(block);
  }

  int bits_ = 8;
  size_t size_ = 0;
  std::vector<Block *> buckets_ = std::vector<Block *>(size_t{1} << bits_);
};

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
