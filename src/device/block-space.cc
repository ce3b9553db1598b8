#include "device/block-space.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

namespace internal {

namespace {

constexpr size_t kMiB = size_t{1} << 20;
constexpr size_t kSegmentStep = 2 * kMiB;
// Blocks up to half this size share segments, which saves driver calls.
constexpr size_t kSharedSegmentBytes = 16 * kMiB;

bool IsSmall(size_t bytes) { return bytes <= BlockSpace::kLargestSmallBlock; }

// Each mapping costs driver calls, and one live block pins the whole of it.
size_t MappingBytes(size_t block_bytes, size_t page) {
  return RoundUpToMultiple(std::clamp(block_bytes / 8, 16 * kMiB, 128 * kMiB),
                           page);
}

bool IsOpenTo(const Block *block, const BlockCache *cache) {
  return block && block->state != Block::kLive &&
         (!block->cache || block->cache == cache);
}

}  // namespace

BlockSpace::BlockSpace(MemoryBackend *backend)
    : backend_(backend),
      page_(backend->PageBytes()),
      range_bytes_(backend->GetCapacity().total_bytes) {}

BlockSpace::~BlockSpace() {
  for (const Block *range : firsts_)
    backend_->FreeAddresses(range->address, range->bytes);
}

BlockCache *BlockSpace::CacheFor(size_t bytes, StreamHandle stream) {
  auto &caches = caches_[IsSmall(bytes)];
  for (const auto &cache : caches)
    if (cache->stream == stream) return cache.get();
  return caches.emplace_back(std::make_unique<BlockCache>(stream)).get();
}

// A modest block must not pin a huge segment that could be given back.
inline bool BlockSpace::WouldPin(const Block &block, size_t bytes) const {
  return block.in_segment && block.IsAlone() &&
         block.bytes >
             std::max(reserved_, 4 * std::max(bytes, kSharedSegmentBytes));
}

Block *BlockSpace::Take(size_t bytes, BlockCache *cache) {
  Block *block = cache->Find(bytes);
  return block && !WouldPin(*block, bytes) ? MakeLive(block, bytes) : nullptr;
}

inline Block *BlockSpace::MakeLive(Block *block, size_t bytes) {
  Unlist(block);
  Shorten(block, bytes);
  block->state = Block::kLive;
  return block;
}

Block *BlockSpace::GiveBack(Block *block) {
  return Settle(block, block->cache ? Block::kCached : Block::kIdle,
                block->cache);
}

size_t BlockSpace::SegmentBytes(size_t bytes) const {
  if (source_ == Source::kExactSegments) return bytes;
  return !IsSmall(bytes) && bytes <= kSharedSegmentBytes / 2
             ? kSharedSegmentBytes
             : RoundUpToMultiple(bytes, kSegmentStep);
}

BlockSpace::Room BlockSpace::FindRoom(size_t bytes,
                                      const BlockCache *cache) const {
  Room best;
  for (Block *spare : spare_[IsSmall(bytes)]) {
    if (spare->in_segment) {
      if (spare->IsAlone() && spare->bytes >= bytes && !WouldPin(*spare, bytes))
        return {spare, 0};
      continue;
    }
    if (!UsesPages()) continue;
    Room room{spare, 0};
    if (IsOpenTo(spare->before, cache) && spare->before->cache)
      room.first = spare->before;
    size_t found = 0;
    for (const Block *b = room.first; found < bytes && IsOpenTo(b, cache);
         b = b->after) {
      if (b->state == Block::kUnmapped)
        room.unmapped_bytes +=
            std::min(b->bytes, RoundUpToMultiple(bytes - found, page_));
      found += b->bytes;
    }
    if (found >= bytes && room.unmapped_bytes < best.unmapped_bytes)
      best = room;
    if (best.unmapped_bytes == 0) break;
  }
  return best;
}

size_t BlockSpace::GrowthFor(size_t bytes, BlockCache *cache) const {
  if (const Room room = FindRoom(bytes, cache); room.first)
    return room.unmapped_bytes;
  return UsesPages() ? RoundUpToMultiple(bytes, page_) : SegmentBytes(bytes);
}

Block *BlockSpace::Grow(size_t bytes, BlockCache *cache, size_t max_growth) {
  Room room = FindRoom(bytes, cache);
  if (!room.first && UsesPages() && AddRange(bytes, IsSmall(bytes)))
    room = FindRoom(bytes, cache);
  if (room.first && !room.first->in_segment) {
    Block *run = room.unmapped_bytes <= max_growth
                     ? Fill(room.first, bytes, cache)
                     : nullptr;
    return run ? MakeLive(run, bytes) : nullptr;
  }
  Block *segment = room.first;
  for (const size_t size : {SegmentBytes(bytes), bytes})
    if (!segment && size <= max_growth)
      segment = AddSegment(size, IsSmall(bytes));
  if (!segment) return nullptr;
  Unlist(segment);
  return MakeLive(Settle(segment, Block::kCached, cache), bytes);
}

bool BlockSpace::Reserve(size_t bytes) {
  reserved_ = std::max(reserved_, bytes);
  Block *range = UsesPages() ? AddRange(bytes, false) : nullptr;
  return (range ? Fill(range, bytes, nullptr) : AddSegment(bytes, false)) !=
         nullptr;
}

Block *BlockSpace::AddRange(size_t bytes, bool small) {
  const size_t size = RoundUpToMultiple(std::max(bytes, range_bytes_), page_);
  void *address = backend_->ReserveAddresses(size);
  return address ? AddAlone(address, size, small, /*in_segment=*/false)
                 : nullptr;
}

Block *BlockSpace::AddSegment(size_t bytes, bool small) {
  void *address = backend_->AcquireSegment(bytes);
  if (!address) return nullptr;
  Acquired(static_cast<char *>(address), bytes);
  return AddAlone(address, bytes, small, /*in_segment=*/true);
}

Block *BlockSpace::AddAlone(void *address, size_t bytes, bool small,
                            bool in_segment) {
  Block *block = NewBlock({});
  block->address = static_cast<char *>(address);
  block->bytes = bytes;
  block->small = small;
  block->in_segment = in_segment;
  firsts_.insert(block);
  return Settle(block, in_segment ? Block::kIdle : Block::kUnmapped, nullptr);
}

// Makes a free block of `bytes` from `first` on: the cache's, or else idle.
Block *BlockSpace::Fill(Block *first, size_t bytes, BlockCache *cache) {
  Block *run = first->state == Block::kCached ? first : nullptr;
  while (!run || run->bytes < bytes) {
    Block *piece = run ? run->after : first;
    size_t size = std::min(
        piece->bytes, RoundUpToMultiple(bytes - (run ? run->bytes : 0), page_));
    if (piece->state == Block::kUnmapped) {
      size = std::min(size, MappingBytes(bytes, page_));
      if (!backend_->Map(piece->address, size)) return nullptr;
      Acquired(piece->address, size);
    }
    Unlist(piece);
    Shorten(piece, size);
    run = Settle(piece, cache ? Block::kCached : Block::kIdle, cache);
  }
  return run;
}

void BlockSpace::Acquired(char *address, size_t bytes) {
  acquired_.emplace(address, bytes);
  held_ += bytes;
  ++num_acquired_;
}

void BlockSpace::Trim(size_t target, size_t floor) {
  if (held_ <= std::max(target, floor)) return;
  for (Block *block : std::vector<Block *>(firsts_.begin(), firsts_.end()))
    while (block && held_ > target)
      block = block->IsFree() ? Release(block, target, floor) : block->after;
}

void BlockSpace::TrimAround(Block *block, size_t target, size_t floor) {
  while (block->before && block->before->IsFree()) block = block->before;
  Release(block, target, floor);
}

// Works on the run of free blocks from `first`, and returns a block at or after
// its end that is not free, if there is one.
Block *BlockSpace::Release(Block *first, size_t target, size_t floor) {
  Block *last = first;
  while (last->after && last->after->IsFree()) last = last->after;
  // Chooses from the top, so that what stays is in one piece.
  auto end = acquired_.lower_bound(last->End());
  if (std::prev(end)->first + std::prev(end)->second > last->End()) --end;
  auto begin = end;
  size_t bytes = 0;
  for (; begin != acquired_.begin() && held_ - bytes > target; --begin) {
    const auto &[address, size] = *std::prev(begin);
    if (address < first->address || held_ - bytes - size < floor) break;
    bytes += size;
  }
  if (bytes == 0) return last->after;
  held_ -= bytes;

  if (first->in_segment) {
    Unlist(first);
    backend_->ReleaseSegment(first->address,
                             first->cache ? first->cache->stream : nullptr);
    acquired_.erase(begin);
    firsts_.erase(first);
    unused_records_.push_back(first);
    return nullptr;
  }
  const char *run_end = last->End();
  for (Block *block = first; block != last->after; block = block->after) {
    if (block->cache && block->cache->stream)
      backend_->DrainStream(block->cache->stream);
    Unlist(block);
  }
  while (first->End() < run_end) AbsorbNext(first);
  first->state = Block::kIdle;
  first->cache = nullptr;
  Block *hole = first;
  if (begin->first > first->address) {
    hole = Split(first, begin->first - first->address);
    List(first);
  }
  Shorten(hole, bytes);
  for (; begin != end; begin = acquired_.erase(begin))
    backend_->Unmap(begin->first, begin->second);
  return Settle(hole, Block::kUnmapped, nullptr);
}

void BlockSpace::Retire(StreamHandle stream) {
  for (Block *first : firsts_)
    for (Block *block = first; block; block = block->after) {
      if (!block->cache || block->cache->stream != stream) continue;
      if (block->state == Block::kLive) {
        block->cache = nullptr;
      } else {
        Unlist(block);
        block = Settle(block, Block::kIdle, nullptr);
      }
    }
  for (auto &caches : caches_)
    caches.erase(std::remove_if(caches.begin(), caches.end(),
                                [&](const auto &cache) {
                                  return cache->stream == stream;
                                }),
                 caches.end());
}

inline Block *BlockSpace::Settle(Block *block, Block::State state,
                                 BlockCache *cache) {
  const auto is_alike = [&](const Block *other) {
    return other && other->state == state && other->cache == cache;
  };
  block->state = state;
  block->cache = cache;
  if (is_alike(block->after)) {
    Unlist(block->after);
    AbsorbNext(block);
  }
  if (is_alike(block->before)) {
    block = block->before;
    Unlist(block);
    AbsorbNext(block);
  }
  List(block);
  return block;
}

inline void BlockSpace::List(Block *block) {
  if (block->cache)
    block->cache->Insert(block);
  else
    spare_[block->small].insert(block);
}

inline void BlockSpace::Unlist(Block *block) {
  if (block->cache)
    block->cache->Remove(block);
  else
    spare_[block->small].erase(block);
}

inline Block *BlockSpace::NewBlock(const Block &like) {
  if (unused_records_.empty()) return &records_.emplace_back(like);
  Block *block = unused_records_.back();
  unused_records_.pop_back();
  *block = like;
  return block;
}

// Returns the part after `bytes`, which is not listed.
inline Block *BlockSpace::Split(Block *block, size_t bytes) {
  Block *rest = NewBlock(*block);
  rest->address += bytes;
  rest->bytes -= bytes;
  rest->before = block;
  if (rest->after) rest->after->before = rest;
  block->after = rest;
  block->bytes = bytes;
  return rest;
}

inline void BlockSpace::Shorten(Block *block, size_t bytes) {
  if (block->bytes > bytes) List(Split(block, bytes));
}

inline void BlockSpace::AbsorbNext(Block *block) {
  Block *next = block->after;
  block->bytes += next->bytes;
  block->after = next->after;
  if (block->after) block->after->before = block;
  unused_records_.push_back(next);
}

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
