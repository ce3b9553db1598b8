#include "device/block-pool.h"

namespace kaldi {
inline namespace cortado {

BlockPool::BlockPool(const Stream &stream, size_t block_bytes,
                     int32 blocks_in_a_slab, const char *owner)
    : stream_(stream),
      block_bytes_(RoundUpToMultiple<size_t>(block_bytes, 256)),
      blocks_in_a_slab_(blocks_in_a_slab),
      owner_(owner) {}

bool BlockPool::AddSlab() {
  using Clock = std::chrono::steady_clock;
  if (Clock::now() < next_try_) return false;
  for (size_t count = blocks_in_a_slab_; count > 0; count /= 2) {
    auto memory = DeviceBuffer<char>::IfThereIsRoom(
        stream_, count * block_bytes_, owner_);
    if (memory.Size() == 0) continue;
    char *const first = memory.Data();
    slabs_[first].memory = std::move(memory);
    for (size_t i = 0; i < count; ++i) free_.insert(first + i * block_bytes_);
    return true;
  }
  next_try_ = Clock::now() + std::chrono::milliseconds(100);
  return false;
}

std::map<char *, BlockPool::Slab>::iterator BlockPool::SlabOf(char *block) {
  return std::prev(slabs_.upper_bound(block));
}

BlockPool::Block BlockPool::TryTake() {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (free_.empty() && !AddSlab()) return {nullptr, Return{this}};
  char *const block = free_.extract(free_.begin()).value();
  ++SlabOf(block)->second.num_taken;
  return {block, Return{this}};
}

void BlockPool::GiveBack(char *block) noexcept {
  const std::lock_guard<std::mutex> lock(mutex_);
  free_.insert(block);
  const auto slab = SlabOf(block);
  if (--slab->second.num_taken > 0) return;
  free_.erase(free_.find(slab->first),
              free_.lower_bound(slab->first + slab->second.memory.Size()));
  slabs_.erase(slab);
  next_try_ = {};
}

}  // namespace cortado
}  // namespace kaldi
