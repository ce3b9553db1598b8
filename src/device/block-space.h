// Divides memory into blocks, and moves it from and to the backend. How much to
// hold is for CuMemoryAllocator to decide.
//
// With virtual memory, small and large blocks each have a range of addresses
// that is mapped where it is needed. Without, they have segments, and all parts
// of a segment serve one stream.

#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "device/memory-block.h"

namespace kaldi {
inline namespace cortado {

namespace internal {

class BlockSpace {
 public:
  // Small blocks have a domain of their own, so that one which lives long never
  // pins a large region.
  static constexpr size_t kLargestSmallBlock = size_t{1} << 20;

  enum class Source {
    kPages,     // or segments, if the backend has no virtual memory
    kSegments,  // which several blocks may share
    kExactSegments,
  };

  explicit BlockSpace(MemoryBackend *backend);
  // All must have been given back and trimmed.
  ~BlockSpace();

  void SetSource(Source source) { source_ = source; }
  size_t HeldBytes() const { return held_; }
  int64 NumAcquired() const { return num_acquired_; }

  // Sizes are multiples of kBlockAlignment.
  BlockCache *CacheFor(size_t bytes, StreamHandle stream);
  // A live block, or null if the cache has none that fits.
  Block *Take(size_t bytes, BlockCache *cache);
  // Returns the free block that it has become part of.
  Block *GiveBack(Block *block);

  // What Grow() would add to the bytes held.
  size_t GrowthFor(size_t bytes, BlockCache *cache) const;
  // A live block from whatever memory there is or can be. Null if that needs
  // more than `max_growth`, or the backend has no room.
  Block *Grow(size_t bytes, BlockCache *cache, size_t max_growth);
  // Adds idle memory for large blocks. False if the backend has no room.
  bool Reserve(size_t bytes);

  // Returns free memory until at most `target` is held, but not less than
  // `floor`. The second looks only at one free block's surroundings.
  void Trim(size_t target, size_t floor);
  void TrimAround(Block *block, size_t target, size_t floor);

  // For a stream whose work is done. Its blocks no longer name it.
  void Retire(StreamHandle stream);

 private:
  struct ByAddress {
    bool operator()(const Block *a, const Block *b) const {
      return a->address < b->address;
    }
  };
  // A run of blocks that can become one.
  struct Room {
    Block *first = nullptr;
    size_t unmapped_bytes = SIZE_MAX;
  };

  bool UsesPages() const { return source_ == Source::kPages && page_ != 0; }
  size_t SegmentBytes(size_t bytes) const;
  bool WouldPin(const Block &block, size_t bytes) const;
  Room FindRoom(size_t bytes, const BlockCache *cache) const;
  Block *AddRange(size_t bytes, bool small);
  Block *AddSegment(size_t bytes, bool small);
  Block *AddAlone(void *address, size_t bytes, bool small, bool in_segment);
  Block *Fill(Block *first, size_t bytes, BlockCache *cache);
  void Acquired(char *address, size_t bytes);
  Block *Release(Block *first, size_t target, size_t floor);

  // A block is in its cache or in `spare_` from Settle() until Unlist().
  Block *Settle(Block *block, Block::State state, BlockCache *cache);
  void List(Block *block);
  void Unlist(Block *block);
  Block *MakeLive(Block *block, size_t bytes);
  Block *NewBlock(const Block &like);
  Block *Split(Block *block, size_t bytes);
  void Shorten(Block *block, size_t bytes);
  void AbsorbNext(Block *block);

  MemoryBackend *const backend_;
  const size_t page_, range_bytes_;
  Source source_ = Source::kPages;
  size_t held_ = 0, reserved_ = 0;
  int64 num_acquired_ = 0;

  // Each pair is for large and then small blocks.
  std::vector<std::unique_ptr<BlockCache>> caches_[2];
  std::set<Block *, ByAddress> spare_[2];  // the idle and the unmapped
  std::set<Block *, ByAddress> firsts_;    // of each segment and range
  std::map<char *, size_t> acquired_;      // each segment and mapping
  std::deque<Block> records_;
  std::vector<Block *> unused_records_;
};

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
