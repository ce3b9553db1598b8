#include "device/cu-allocator.h"

#include <algorithm>
#include <iomanip>
#include <map>
#include <mutex>
#include <set>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

CuAllocatorOptions g_allocator_options;

void CuAllocatorOptions::Register(OptionsItf *options) {
  options->Register("cuda-cache-memory", &cache_memory,
                    "Keep freed GPU memory for reuse. False is slow, but lets "
                    "memory checkers see every block");
  options->Register("cuda-memory-proportion", &memory_proportion,
                    "Share of the card beyond which freed memory is not kept. "
                    "Nothing is reserved, and data in use may exceed it");
}

void CuAllocatorOptions::Check() const {
  if (!(memory_proportion > 0.0f && memory_proportion <= 1.0f))
    KALDI_ERR << "--cuda-memory-proportion is " << memory_proportion
              << "; give a share of the card above 0 and at most 1.";
}

void RegisterCuAllocatorOptions(OptionsItf *options) {
  g_allocator_options.Register(options);
}

namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kMiB = size_t{1} << 20;
// Small blocks have segments of their own, so that one which lives long never
// pins a large region.
constexpr size_t kLargestSmallBlock = kMiB;
constexpr size_t kSegmentStep = 2 * kMiB;
// Blocks up to half this size share segments, which saves driver calls.
constexpr size_t kSharedSegmentBytes = 16 * kMiB;

// Part of a segment, linked to its neighbours there.
struct Block {
  char *address;
  size_t bytes;
  size_t segment_bytes;
  StreamHandle stream;  // null: no work is queued on it
  bool small;
  const char *owner = nullptr;  // null while free
  Block *before = nullptr;
  Block *after = nullptr;

  bool IsWholeSegment() const { return bytes == segment_bytes; }
};

struct BestFitOrder {
  static auto Key(const Block *b) {
    return std::make_tuple(reinterpret_cast<uintptr_t>(b->stream), b->small,
                           b->bytes, reinterpret_cast<uintptr_t>(b->address));
  }
  bool operator()(const Block *a, const Block *b) const {
    return Key(a) < Key(b);
  }
};

std::string InMiB(size_t bytes) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(1)
       << static_cast<double>(bytes) / kMiB << " MiB";
  return text.str();
}

}  // namespace

class CuMemoryAllocator::State {
 public:
  State(MemoryBackend *backend, const CuAllocatorOptions &options)
      : backend_(backend),
        cache_(options.cache_memory),
        budget_(static_cast<size_t>(
            static_cast<double>(backend->GetCapacity().total_bytes) *
            options.memory_proportion)) {}

  ~State() {
    while (!live_.empty()) Free(live_.begin()->first);
    Trim(0);
  }

  void *Allocate(size_t requested, StreamHandle stream, const char *owner) {
    const size_t bytes = RoundUpToMultiple(
        std::clamp<size_t>(requested, 1, SIZE_MAX / 2), kAlignment);
    Block *block = TakeFree(bytes, stream);
    if (!block) block = TakeFree(bytes, nullptr);
    if (!block) block = Acquire(bytes);
    if (!block)
      KALDI_ERR
          << "Out of GPU memory: requested " << InMiB(requested) << " for "
          << owner << "; " << Report()
          << ". Use a smaller batch, or a card that other programs use less.";
    block->stream = stream;
    Split(block, bytes);
    block->owner = owner;
    live_.emplace(block->address, block);
    ++stats_.num_allocations;
    stats_.live_bytes += block->bytes;
    stats_.peak_live_bytes =
        std::max(stats_.peak_live_bytes, stats_.live_bytes);
    return block->address;
  }

  void Free(void *memory) {
    const auto found = live_.find(memory);
    if (found == live_.end()) return;
    Block *block = found->second;
    live_.erase(found);
    stats_.live_bytes -= block->bytes;
    block->owner = nullptr;
    if (block->after && !block->after->owner) {
      free_.erase(block->after);
      AbsorbNext(block);
    }
    if (block->before && !block->before->owner) {
      block = block->before;
      free_.erase(block);
      AbsorbNext(block);
    }
    free_.insert(block);
    Trim(cache_ ? budget_ : 0);
  }

  void RetireStream(StreamHandle stream) {
    std::vector<Block *> blocks(free_.begin(), free_.end());
    for (Block *block : blocks) {
      if (block->stream != stream) continue;
      free_.erase(block);
      block->stream = nullptr;
      free_.insert(block);
    }
    // The handle is about to die, so even blocks that outlive it forget it.
    for (const auto &entry : live_)
      if (entry.second->stream == stream) entry.second->stream = nullptr;
  }

  void Trim(size_t bytes) {
    for (auto it = free_.begin();
         it != free_.end() && stats_.held_bytes > bytes;) {
      Block *block = *it;
      if (!block->IsWholeSegment()) {
        ++it;
        continue;
      }
      it = free_.erase(it);
      backend_->ReleaseSegment(block->address, block->stream);
      stats_.held_bytes -= block->bytes;
      delete block;
    }
  }

  std::string Report() const {
    std::map<std::string, size_t> by_owner;
    for (const auto &entry : live_)
      by_owner[entry.second->owner] += entry.second->bytes;
    std::multimap<size_t, std::string, std::greater<>> largest;
    for (const auto &[owner, bytes] : by_owner) largest.emplace(bytes, owner);
    std::string text = "live " + InMiB(stats_.live_bytes) + ", held " +
                       InMiB(stats_.held_bytes) + ", free on the card " +
                       InMiB(backend_->GetCapacity().free_bytes);
    constexpr int kOwnersShown = 6;
    int shown = 0;
    for (const auto &[bytes, owner] : largest) {
      text += (shown == 0 ? "; largest owners: " : ", ") + owner + " " +
              InMiB(bytes);
      if (++shown == kOwnersShown) break;
    }
    return text;
  }

  std::mutex &Mutex() { return mutex_; }
  size_t Budget() const { return budget_; }
  const CuMemoryStats &Stats() const { return stats_; }

 private:
  Block *TakeFree(size_t bytes, StreamHandle stream) {
    Block wanted{nullptr, bytes, 0, stream, bytes <= kLargestSmallBlock};
    auto found = free_.lower_bound(&wanted);
    // All parts of a segment share a stream, so only a whole one can get one.
    while (!stream && found != free_.end() && !(*found)->stream &&
           !(*found)->IsWholeSegment())
      ++found;
    if (found == free_.end()) return nullptr;
    Block *block = *found;
    if (block->stream != stream || block->small != wanted.small) return nullptr;
    // A modest block must not pin a huge segment that could be given back.
    if (block->IsWholeSegment() &&
        block->bytes > 4 * std::max(bytes, kSharedSegmentBytes))
      return nullptr;
    free_.erase(found);
    return block;
  }

  // A new segment of at least `bytes`, or null.
  Block *Acquire(size_t bytes) {
    const bool small = bytes <= kLargestSmallBlock;
    size_t size = cache_ ? RoundUpToMultiple(bytes, kSegmentStep) : bytes;
    if (cache_ && !small && bytes <= kSharedSegmentBytes / 2 &&
        stats_.held_bytes + kSharedSegmentBytes <= budget_)
      size = kSharedSegmentBytes;
    Trim(budget_ > size ? budget_ - size : 0);
    void *address = backend_->AcquireSegment(size);
    if (!address) {
      Trim(0);
      size = bytes;
      address = backend_->AcquireSegment(size);
    }
    if (!address) return nullptr;
    ++stats_.num_segments_acquired;
    stats_.held_bytes += size;
    stats_.peak_held_bytes =
        std::max(stats_.peak_held_bytes, stats_.held_bytes);
    return new Block{static_cast<char *>(address), size, size, nullptr, small};
  }

  void Split(Block *block, size_t bytes) {
    const size_t spare = block->bytes - bytes;
    if (spare == 0 || (!block->small && spare <= kLargestSmallBlock)) return;
    auto *rest = new Block(*block);
    rest->address += bytes;
    rest->bytes = spare;
    rest->before = block;
    if (rest->after) rest->after->before = rest;
    block->after = rest;
    block->bytes = bytes;
    free_.insert(rest);
  }

  static void AbsorbNext(Block *block) {
    const Block *next = block->after;
    block->bytes += next->bytes;
    block->after = next->after;
    if (block->after) block->after->before = block;
    delete next;
  }

  MemoryBackend *const backend_;
  const bool cache_;
  const size_t budget_;
  std::mutex mutex_;
  // Every block is in, and owned by, one of these.
  std::set<Block *, BestFitOrder> free_;
  std::unordered_map<void *, Block *> live_;
  CuMemoryStats stats_;
};

CuMemoryAllocator::CuMemoryAllocator(MemoryBackend *backend,
                                     const CuAllocatorOptions &options) {
  options.Check();
  state_ = std::make_unique<State>(backend, options);
}

CuMemoryAllocator::~CuMemoryAllocator() = default;

void *CuMemoryAllocator::Allocate(size_t bytes, StreamHandle stream,
                                  const char *owner) {
  const std::lock_guard<std::mutex> lock(state_->Mutex());
  return state_->Allocate(bytes, stream, owner ? owner : "unnamed");
}

void CuMemoryAllocator::Free(void *memory) noexcept {
  const std::lock_guard<std::mutex> lock(state_->Mutex());
  state_->Free(memory);
}

void CuMemoryAllocator::RetireStream(StreamHandle stream) noexcept {
  const std::lock_guard<std::mutex> lock(state_->Mutex());
  state_->RetireStream(stream);
}

void CuMemoryAllocator::Trim(size_t bytes) noexcept {
  const std::lock_guard<std::mutex> lock(state_->Mutex());
  state_->Trim(bytes);
}

size_t CuMemoryAllocator::BudgetBytes() const { return state_->Budget(); }

CuMemoryStats CuMemoryAllocator::Stats() const {
  const std::lock_guard<std::mutex> lock(state_->Mutex());
  return state_->Stats();
}

std::string CuMemoryAllocator::Report() const {
  const std::lock_guard<std::mutex> lock(state_->Mutex());
  return state_->Report();
}

}  // namespace cortado
}  // namespace kaldi
