// An ordered queue of work on the CPU or the GPU. Code written against a Stream
// runs on either: "device memory" of a CPU stream is host memory, and its work
// is done by the time each call returns.
//
// Only functions with Wait or ToHost in their name block on the device.

#pragma once

#include <functional>
#include <memory>

#include "base/kaldi-error.h"
#include "device/call-site.h"

struct CUstream_st;

namespace kaldi {
inline namespace cortado {

enum class DeviceKind { kCpu, kGpu };

class CuMemoryAllocator;
class ScratchMemory;
class Stream;

// A point in a stream's work.
class Event {
 public:
  Event();
  Event(Event &&) noexcept;
  Event &operator=(Event &&) noexcept;
  ~Event();

  void Record(const Stream &stream);
  // On a cudaStream_t of the selected GPU; null is the legacy default stream.
  void Record(CUstream_st *native);
  // Both treat an event that was never recorded as reached.
  bool Reached() const;
  void Wait() const;

 private:
  friend class Stream;
  struct State;
  std::unique_ptr<State> state_;
};

class Stream {
 public:
  enum Priority { kNormalPriority, kHighPriority };

  // kGpu needs a selected GPU (device/cu-device.h). Any thread may use a
  // stream.
  explicit Stream(DeviceKind kind = DeviceKind::kCpu,
                  Priority priority = kNormalPriority);
  // Borrows a cudaStream_t of the selected GPU, which must outlive this. Null
  // is the legacy default stream.
  explicit Stream(CUstream_st *native);
  // A CPU stream whose memory comes from `allocator`, which must outlive it.
  explicit Stream(CuMemoryAllocator &allocator);
  Stream(const Stream &) = delete;
  Stream &operator=(const Stream &) = delete;
  ~Stream();

  DeviceKind Kind() const { return kind_; }
  bool OnGpu() const { return kind_ == DeviceKind::kGpu; }
  // The cudaStream_t. Also makes the stream's GPU current on this thread.
  CUstream_st *Native() const;
  // Throws if the stream's GPU has been shut down.
  void RequireDevice() const;

  // Uninitialised memory, aligned to 256 bytes, usable in this stream's order.
  // `owner` names the user in memory reports. Prefer DeviceBuffer.
  void *Allocate(size_t bytes, const char *owner, CallSite site = {}) const;
  // The same, but null if there is no room now. It neither waits nor reports.
  void *TryAllocate(size_t bytes, const char *owner, CallSite site = {}) const;
  // Work already queued on this stream may still use the memory.
  void Free(void *memory) const noexcept;

  // Pageable `host` memory may be reused on return; pinned memory only once the
  // stream has passed this point.
  void Upload(void *device, const void *host, size_t bytes) const;
  // `pinned` is valid once the stream has passed this point.
  void Download(void *pinned, const void *device, size_t bytes) const;
  void CopyToHost(void *host, const void *device, size_t bytes) const;
  void Copy(void *to, const void *from, size_t bytes) const;
  void FillBytes(void *device, uint8 value, size_t bytes) const;

  // Later work on this stream runs after `event`, or after all that is now
  // queued on `other`. The host does not block.
  void RunAfter(const Event &event) const;
  void RunAfter(const Stream &other) const;

  // Returns when all queued work is done; throws if any of it failed.
  void Wait() const;

 private:
  friend class ScratchMemory;
  struct State;
  DeviceKind kind_;
  mutable ScratchMemory *scratch_ = nullptr;
  CuMemoryAllocator *host_allocator_ = nullptr;
  std::unique_ptr<State> state_;
};

// Work that is queued again and again with the same addresses and sizes. On the
// GPU it becomes a CUDA graph.
class ReplayedWork {
 public:
  ReplayedWork();
  ReplayedWork(ReplayedWork &&) noexcept;
  ReplayedWork &operator=(ReplayedWork &&) noexcept;
  ~ReplayedWork();

  // On the CPU this calls `queue_work`. On the GPU the first Run() calls it, so
  // that it can set things up; the second records what it queues, and later
  // ones replay that. While recorded it must not wait, and
  // must join any stream that it forks with RunAfter(). Memory that it frees
  // then stays in use for as long as this object.
  void Run(const Stream &stream, const std::function<void()> &queue_work);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Page-locked for kGpu, and then also addressable by kernels. Prefer
// PinnedBuffer.
void *AllocatePinned(DeviceKind kind, size_t bytes);
void FreePinned(DeviceKind kind, void *memory) noexcept;

// Releases pinned memory, unless a reset of the GPU already has.
class PinnedDeleter {
 public:
  explicit PinnedDeleter(DeviceKind kind = DeviceKind::kCpu);
  void operator()(void *memory) const noexcept;
  // Throws if the GPU has been shut down since this was made.
  void RequireDevice() const;

 private:
  int32 session_;  // 0 for the CPU
};

}  // namespace cortado
}  // namespace kaldi
