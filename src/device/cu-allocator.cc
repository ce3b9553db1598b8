#include "device/cu-allocator.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>

#include "base/kaldi-error.h"
#include "device/block-space.h"
#include "device/memory-history.h"
#include "device/owner-names.h"
#include "util/stop-signal.h"

namespace kaldi {
inline namespace cortado {

using internal::Block;
using internal::BlockSpace;
using internal::MemoryHistory;

namespace {

using Lock = std::unique_lock<std::mutex>;
using Clock = std::chrono::steady_clock;

constexpr size_t kMiB = size_t{1} << 20;

enum class IfFull { kInsist, kGiveUp };

size_t Less(size_t a, size_t b) { return a - std::min(a, b); }

}  // namespace

class CuMemoryAllocator::State {
 public:
  explicit State(MemoryBackend *backend)
      : backend_(backend),
        total_(backend->GetCapacity().total_bytes),
        space_(backend) {}

  ~State() {
    history_.SetFile("", live_);
    for (Block *block : live_.All()) space_.GiveBack(block);
    space_.Trim(0, 0);
  }

  void SetOptions(const CuAllocatorOptions &options) {
    options.Check();
    history_.SetFile(options.history_file, live_);
    space_.SetSource(!options.cache_memory ? BlockSpace::Source::kExactSegments
                     : options.virtual_memory ? BlockSpace::Source::kPages
                                              : BlockSpace::Source::kSegments);
    limit_ = options.LimitBytes();
    // In whole pages, so that it stays within a limit of the same size.
    reserve_ = options.ReserveBytes() / (2 * kMiB) * (2 * kMiB);
    budget = options.BudgetBytes(total_);
    keep_ = options.cache_memory ? budget : 0;
    patience_ = std::chrono::duration<double>(options.wait_seconds);
    Trim(keep_, reserve_);
    const size_t held = space_.HeldBytes();
    if (held >= reserve_) return;
    const size_t available = backend_->GetCapacity().free_bytes;
    if (reserve_ - held > available || !space_.Reserve(reserve_ - held)) {
      reserve_ = 0;
      Trim(held, 0);
      KALDI_ERR << "Cannot take --cuda-memory-reserve="
                << options.memory_reserve << ": the card has "
                << InMiB(available)
                << " free. Reserve less, or choose another card.";
    }
    NoteResize();
  }

  void *Allocate(size_t requested, StreamHandle stream, const char *owner,
                 CallSite site, IfFull if_full, Lock *lock) {
    const size_t bytes =
        RoundUpToMultiple(std::clamp<size_t>(requested, 1, SIZE_MAX / 4),
                          internal::kBlockAlignment);
    Block *block = space_.Take(bytes, space_.CacheFor(bytes, stream));
    if (!block)
      block = Obtain(bytes, stream, waits && if_full == IfFull::kInsist, lock);
    if (!block && if_full == IfFull::kGiveUp) {
      RestoreReserve();
      return nullptr;
    }
    if (!block) Fail(requested, owner, site);
    block->owner = names_.Keep(owner);
    block->site = site;
    block->event = history_.NumEvents();
    live_.Insert(block);
    ++stats_.num_allocations;
    stats_.live_bytes += bytes;
    stats_.peak_live_bytes =
        std::max(stats_.peak_live_bytes, stats_.live_bytes);
    Note(MemoryHistory::kAllocate, *block);
    return block->address;
  }

  // If freeing this block is likely to return memory to the backend, waits for
  // its stream first, and lets other threads allocate meanwhile.
  void DrainBeforeFreeing(void *memory, Lock *lock) {
    const size_t held = space_.HeldBytes();
    if (held <= std::max(keep_, reserve_) || !captures_.empty()) return;
    const Block *block = live_.Find(memory);
    if (!block || block->small || !block->cache || !block->cache->stream)
      return;
    const StreamHandle stream = block->cache->stream;
    lock->unlock();
    backend_->DrainStream(stream);
    lock->lock();
  }

  void Free(void *memory) {
    if (Capture *capture = CaptureOfThisThread())
      return capture->freed.push_back(memory);
    Block *block = live_.Extract(memory);
    if (!block) {
      KALDI_WARN << "GPU memory at " << memory
                 << " was freed twice, or never allocated.";
      return;
    }
    stats_.live_bytes -= block->bytes;
    Note(MemoryHistory::kFree, *block);
    block = space_.GiveBack(block);
    if (const size_t held = space_.HeldBytes();
        held > keep_ && held > reserve_ && captures_.empty()) {
      space_.TrimAround(block, keep_, reserve_);
      if (space_.HeldBytes() < held) NoteResize();
    }
  }

  void RetireStream(StreamHandle stream) { space_.Retire(stream); }

  // Waiting for a stream, or for the card, would spoil a capture.
  void Trim(size_t target, size_t floor) {
    const size_t held = space_.HeldBytes();
    if (captures_.empty()) space_.Trim(target, floor);
    if (space_.HeldBytes() < held) NoteResize();
  }

  void BeginCapture() { captures_.push_back({std::this_thread::get_id(), {}}); }

  std::vector<void *> EndCapture() {
    Capture *capture = CaptureOfThisThread();
    if (!capture) return {};
    std::vector<void *> freed = std::move(capture->freed);
    captures_.erase(captures_.begin() + (capture - captures_.data()));
    Trim(keep_, reserve_);
    return freed;
  }

  size_t Capacity() const { return std::min(limit_, total_); }

  CuMemoryStats Stats() const {
    CuMemoryStats stats = stats_;
    stats.held_bytes = space_.HeldBytes();
    stats.num_segments_acquired = space_.NumAcquired();
    return stats;
  }

  std::vector<std::pair<std::string, size_t>> Owners() const {
    std::map<std::string, size_t> by_name;
    for (const Block *block : live_.All())
      by_name[block->owner] += block->bytes;
    std::vector<std::pair<std::string, size_t>> owners(by_name.begin(),
                                                       by_name.end());
    std::stable_sort(
        owners.begin(), owners.end(),
        [](const auto &a, const auto &b) { return a.second > b.second; });
    return owners;
  }

  std::string Report() const {
    constexpr size_t kOwnersShown = 6;
    std::string text = "live " + InMiB(stats_.live_bytes) + ", held " +
                       InMiB(space_.HeldBytes()) + ", free on the card " +
                       InMiB(backend_->GetCapacity().free_bytes);
    const auto owners = Owners();
    for (size_t i = 0; i < std::min(owners.size(), kOwnersShown); ++i)
      text += (i == 0 ? "; largest owners: " : ", ") + owners[i].first + " " +
              InMiB(owners[i].second);
    return text;
  }

  void DumpHistory(std::ostream &os) const { history_.Dump(live_, os); }

  std::mutex mutex;
  size_t budget = 0;
  bool waits = false;

 private:
  struct Capture {
    std::thread::id thread;
    std::vector<void *> freed;
  };

  Capture *CaptureOfThisThread() {
    for (Capture &capture : captures_)
      if (capture.thread == std::this_thread::get_id()) return &capture;
    return nullptr;
  }

  // Null if there is no room, and waiting has not helped or cannot.
  Block *Obtain(size_t bytes, StreamHandle stream, bool may_wait, Lock *lock) {
    const Clock::time_point start = Clock::now();
    bool has_warned = false;
    while (stats_.live_bytes + bytes <= Capacity()) {
      if (Block *block = Grow(bytes, space_.CacheFor(bytes, stream)))
        return block;
      // Another thread's capture is brief, and keeps the cache from being
      // released.
      if (captures_.empty() || CaptureOfThisThread()) {
        if (!may_wait || IsAtLimit(bytes) || Clock::now() - start >= patience_)
          break;
        if (!std::exchange(has_warned, true))
          KALDI_WARN << "Waiting up to " << patience_.count() << " s for "
                     << InMiB(bytes) << " of GPU memory; " << Report() << ".";
      }
      lock->unlock();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      lock->lock();
      ThrowIfStopping();
    }
    return nullptr;
  }

  // Gives up more of the cache at each try.
  Block *Grow(size_t bytes, internal::BlockCache *cache) {
    // Another thread may have freed one while this one waited.
    if (Block *block = space_.Take(bytes, cache)) return block;
    const size_t whole = RoundUpToMultiple(bytes, 2 * kMiB);
    if (const size_t growth = space_.GrowthFor(bytes, cache); growth > 0) {
      const size_t wanted = space_.HeldBytes() + growth,
                   ceiling = std::min(keep_, CompactSize(bytes));
      if (wanted > keep_ || (wanted > ceiling && MayCompact(bytes)))
        Trim(Less(ceiling, whole), reserve_);
    }
    for (const size_t target : {SIZE_MAX, Less(limit_, whole), size_t{0}}) {
      Trim(target, 0);
      // A large try that must fail would first take all from the neighbours.
      if (whole >= 256 * kMiB &&
          space_.GrowthFor(bytes, cache) > backend_->GetCapacity().free_bytes)
        continue;
      Block *block =
          space_.Grow(bytes, cache, Less(limit_, space_.HeldBytes()));
      stats_.peak_held_bytes =
          std::max(stats_.peak_held_bytes, space_.HeldBytes());
      if (block) return block;
    }
    Trim(0, 0);
    return nullptr;
  }

  // Gaps between blocks are given back rather than let the total pass this.
  size_t CompactSize(size_t bytes) const {
    const size_t peak =
        std::max(stats_.live_bytes + bytes, stats_.peak_live_bytes);
    return peak + std::max(peak / 8, 32 * kMiB);
  }

  // Compacting waits for streams and calls the driver, and work that repeats
  // itself must not pay for that again and again. So unless the peak rises it
  // takes a token from a bucket, which allocations slowly fill.
  bool MayCompact(size_t bytes) {
    constexpr int64 kAllocationsForEach = 1 << 14, kMostSaved = 32;
    if (stats_.live_bytes + bytes > stats_.peak_live_bytes) return true;
    const int64 earned =
        stats_.num_allocations / kAllocationsForEach + kMostSaved;
    num_compactions_ = std::max(num_compactions_, earned - kMostSaved);
    if (num_compactions_ >= earned) return false;
    ++num_compactions_;
    return true;
  }

  bool IsAtLimit(size_t bytes) const {
    return RoundUpToMultiple(bytes, 2 * kMiB) >
           Less(limit_, space_.HeldBytes());
  }

  // Looking for room in vain gives it up.
  void RestoreReserve() {
    if (const size_t held = space_.HeldBytes();
        held < reserve_ && captures_.empty())
      space_.Reserve(reserve_ - held);
  }

  [[noreturn]] void Fail(size_t requested, const char *owner, CallSite site) {
    Block wanted;
    wanted.bytes = requested;
    wanted.owner = names_.Keep(owner);
    wanted.site = site;
    Trim(0, reserve_);
    RestoreReserve();
    Note(MemoryHistory::kFail, wanted);
    const std::string file = history_.Save(live_);
    const bool limited =
        limit_ < total_ && IsAtLimit(std::min(requested, total_));
    std::ostringstream message;
    message << "Out of GPU memory: requested " << InMiB(requested) << " for "
            << owner << "; " << Report() << ". Use a smaller batch, or "
            << (limited ? "raise --cuda-memory-limit from " + InMiB(limit_)
                : waits ? "a card that other programs use less"
                        : "a card that other programs use less, or wait for "
                          "them with --use-gpu=wait")
            << "." << (file.empty() ? "" : " The history is in " + file + ".");
    throw OutOfMemoryError(message.str(), KALDI_HERE);
  }

  void Note(MemoryHistory::Kind kind, const Block &block) {
    history_.Add(kind, block, {stats_.live_bytes, space_.HeldBytes()});
  }

  void NoteResize() {
    Block none;
    none.owner = "";
    stats_.peak_held_bytes =
        std::max(stats_.peak_held_bytes, space_.HeldBytes());
    Note(MemoryHistory::kResize, none);
  }

  MemoryBackend *const backend_;
  const size_t total_;
  size_t limit_ = SIZE_MAX, reserve_ = 0;
  size_t keep_ = 0;  // above this, free memory is returned
  std::chrono::duration<double> patience_{0};
  int64 num_compactions_ = 0;  // or chances of one that went unused
  internal::OwnerNames names_;
  BlockSpace space_;
  internal::LiveBlocks live_;
  MemoryHistory history_;
  std::vector<Capture> captures_;
  CuMemoryStats stats_;
};

CuMemoryAllocator::CuMemoryAllocator(MemoryBackend *backend,
                                     const CuAllocatorOptions &options)
    : state_(std::make_unique<State>(backend)) {
  SetOptions(options);
}

CuMemoryAllocator::~CuMemoryAllocator() = default;

void CuMemoryAllocator::SetOptions(const CuAllocatorOptions &options) {
  const Lock lock(state_->mutex);
  state_->SetOptions(options);
}

void CuMemoryAllocator::SetWaiting(bool waits) {
  const Lock lock(state_->mutex);
  state_->waits = waits;
}

void *CuMemoryAllocator::Allocate(size_t bytes, StreamHandle stream,
                                  const char *owner, CallSite site) {
  Lock lock(state_->mutex);
  return state_->Allocate(bytes, stream, owner ? owner : "unnamed", site,
                          IfFull::kInsist, &lock);
}

void *CuMemoryAllocator::TryAllocate(size_t bytes, StreamHandle stream,
                                     const char *owner, CallSite site) {
  Lock lock(state_->mutex);
  return state_->Allocate(bytes, stream, owner ? owner : "unnamed", site,
                          IfFull::kGiveUp, &lock);
}

void CuMemoryAllocator::Free(void *memory) noexcept {
  if (!memory) return;
  Lock lock(state_->mutex);
  state_->DrainBeforeFreeing(memory, &lock);
  state_->Free(memory);
}

void CuMemoryAllocator::RetireStream(StreamHandle stream) noexcept {
  const Lock lock(state_->mutex);
  state_->RetireStream(stream);
}

void CuMemoryAllocator::Trim(size_t bytes) noexcept {
  const Lock lock(state_->mutex);
  state_->Trim(bytes, 0);
}

void CuMemoryAllocator::BeginCapture() {
  const Lock lock(state_->mutex);
  state_->BeginCapture();
}

std::vector<void *> CuMemoryAllocator::EndCapture() noexcept {
  const Lock lock(state_->mutex);
  return state_->EndCapture();
}

size_t CuMemoryAllocator::BudgetBytes() const {
  const Lock lock(state_->mutex);
  return state_->budget;
}

size_t CuMemoryAllocator::CapacityBytes() const {
  const Lock lock(state_->mutex);
  return state_->Capacity();
}

CuMemoryStats CuMemoryAllocator::Stats() const {
  const Lock lock(state_->mutex);
  return state_->Stats();
}

std::vector<std::pair<std::string, size_t>> CuMemoryAllocator::Owners() const {
  const Lock lock(state_->mutex);
  return state_->Owners();
}

std::string CuMemoryAllocator::Report() const {
  const Lock lock(state_->mutex);
  return state_->Report();
}

void CuMemoryAllocator::DumpHistory(std::ostream &os) const {
  const Lock lock(state_->mutex);
  state_->DumpHistory(os);
}

}  // namespace cortado
}  // namespace kaldi
