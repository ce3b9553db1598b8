#include "device/host-memory.h"

#include <sys/mman.h>

namespace kaldi {
inline namespace cortado {

namespace {

// At `address`, replacing what is there, unless that is null.
void *MapPages(void *address, size_t bytes, int access) {
  void *pages = mmap(
      address, bytes, access,
      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0),
      -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

}  // namespace

void *HostMemory::AcquireSegment(size_t bytes) {
  if (bytes > total_ - used_) return nullptr;
  void *segment = MapPages(nullptr, bytes, PROT_READ | PROT_WRITE);
  if (segment) used_ += segments_[segment] = bytes;
  return segment;
}

void HostMemory::ReleaseSegment(void *segment, StreamHandle) noexcept {
  const size_t bytes = segments_.extract(segment).mapped();
  munmap(segment, bytes);
  used_ -= bytes;
}

void *HostMemory::ReserveAddresses(size_t bytes) {
  return MapPages(nullptr, bytes, PROT_NONE);
}

void HostMemory::FreeAddresses(void *first, size_t bytes) noexcept {
  munmap(first, bytes);
}

bool HostMemory::Map(void *first, size_t bytes) {
  if (bytes > total_ - used_ ||
      mprotect(first, bytes, PROT_READ | PROT_WRITE) != 0)
    return false;
  used_ += bytes;
  return true;
}

void HostMemory::Unmap(void *first, size_t bytes) noexcept {
  MapPages(first, bytes, PROT_NONE);
  used_ -= bytes;
}

}  // namespace cortado
}  // namespace kaldi
