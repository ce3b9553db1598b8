#pragma once

#include <map>

#include "device/memory-backend.h"

namespace kaldi {
inline namespace cortado {

// A card of so many bytes, in host memory. Pages cost nothing until they are
// written, and unmapped ones fault.
class HostMemory : public MemoryBackend {
 public:
  explicit HostMemory(size_t total_bytes) : total_(total_bytes) {}

  void *AcquireSegment(size_t bytes) override;
  void ReleaseSegment(void *segment, StreamHandle last_user) noexcept override;
  Capacity GetCapacity() override { return {total_ - used_, total_}; }

  size_t PageBytes() override { return size_t{2} << 20; }
  void *ReserveAddresses(size_t bytes) override;
  void FreeAddresses(void *first, size_t bytes) noexcept override;
  bool Map(void *first, size_t bytes) override;
  void Unmap(void *first, size_t bytes) noexcept override;

 private:
  const size_t total_;
  size_t used_ = 0;
  std::map<void *, size_t> segments_;
};

}  // namespace cortado
}  // namespace kaldi
