// Owners of device and pinned memory. Elements are trivially copyable and start
// uninitialised.

#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "base/span.h"
#include "device/stream.h"

namespace kaldi {
inline namespace cortado {

// Released in stream order. Must not outlive its stream. Data() throws once the
// GPU has been shut down.
template <typename T>
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  DeviceBuffer(const Stream &stream, size_t count, const char *owner,
               CallSite site = {})
      : data_(count ? static_cast<T *>(
                          stream.Allocate(count * sizeof(T), owner, site))
                    : nullptr,
              Release{&stream}),
        size_(count) {}
  // A copy of host data.
  DeviceBuffer(const Stream &stream, Span<const T> host, const char *owner,
               CallSite site = {})
      : DeviceBuffer(stream, host.size, owner, site) {
    stream.Upload(Data(), host.data, host.size * sizeof(T));
  }

  // Empty if there is no room now.
  static DeviceBuffer IfThereIsRoom(const Stream &stream, size_t count,
                                    const char *owner, CallSite site = {}) {
    DeviceBuffer buffer;
    buffer.data_ = {
        static_cast<T *>(stream.TryAllocate(count * sizeof(T), owner, site)),
        Release{&stream}};
    buffer.size_ = count;
    return buffer;
  }

  T *Data() const {
    if (data_ && Owner().OnGpu()) Owner().RequireDevice();
    return data_.get();
  }
  size_t Size() const { return data_ ? size_ : 0; }
  Span<T> View() const { return {Data(), Size()}; }

  // Makes room for at least `count` elements. Growing loses the contents.
  void Reserve(const Stream &stream, size_t count, const char *owner,
               CallSite site = {}) {
    if (count <= Size()) return;
    data_.reset();
    *this = DeviceBuffer(stream, count, owner, site);
  }
  void SetZero() const {
    if (data_) Owner().FillBytes(Data(), 0, size_ * sizeof(T));
  }
  std::vector<T> ToHost() const {
    std::vector<T> host(Size());
    if (data_) Owner().CopyToHost(host.data(), Data(), size_ * sizeof(T));
    return host;
  }

 private:
  struct Release {
    const Stream *stream;
    void operator()(T *memory) const noexcept { stream->Free(memory); }
  };
  const Stream &Owner() const { return *data_.get_deleter().stream; }

  std::unique_ptr<T, Release> data_{nullptr, Release{nullptr}};
  size_t size_ = 0;
};

// Host memory for transfers that do not block. Slow to allocate: reuse it. Its
// transfers must have ended before it grows or is destroyed.
template <typename T>
class PinnedBuffer {
 public:
  PinnedBuffer() = default;
  PinnedBuffer(DeviceKind kind, size_t count)
      : data_(count ? static_cast<T *>(AllocatePinned(kind, count * sizeof(T)))
                    : nullptr,
              PinnedDeleter(kind)),
        size_(count) {}

  T *Data() const {
    data_.get_deleter().RequireDevice();
    return data_.get();
  }
  size_t Size() const { return data_ ? size_ : 0; }
  Span<T> View() const { return {Data(), Size()}; }

  // Makes room for at least `count` elements. Growing loses the contents.
  void Reserve(DeviceKind kind, size_t count) {
    if (count <= Size()) return;
    data_.reset();
    *this = PinnedBuffer(kind, count + count / 4);
  }

 private:
  std::unique_ptr<T, PinnedDeleter> data_{nullptr, PinnedDeleter()};
  size_t size_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
