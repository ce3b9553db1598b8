#pragma once

#include "base/kaldi-error.h"
#include "device/cu-device.h"

namespace kaldi {
inline namespace cortado {

// Ties a handle to the selection of the GPU under which it was made.
class GpuSession {
 public:
  explicit GpuSession(int32 id = CuDevice::Instantiate().Session()) : id_(id) {}

  bool Alive() const { return id_ != 0 && id_ == device_.Session(); }
  // These throw unless it is alive. Only the second makes the card current.
  void Require() const {
    if (id_ != 0 && !Alive())
      KALDI_ERR << "A stream or buffer was used after its GPU was shut down; "
                   "destroy them before calling CuDevice::Shutdown().";
  }
  GpuRuntime &Runtime() const {
    Require();
    return device_.Runtime();
  }
  // For one that is alive.
  CuMemoryAllocator &Allocator() const { return *device_.allocator_; }

  // For destroying a handle, even after the shutdown. Null if a reset did that.
  GpuRuntime *RuntimeForRelease() const {
    if (id_ <= device_.last_reset_session_) return nullptr;
    if (Alive()) device_.runtime_->MakeCurrent(device_.card_);
    return device_.runtime_;
  }

 private:
  const CuDevice &device_ = CuDevice::Instantiate();
  const int32 id_;
};

}  // namespace cortado
}  // namespace kaldi
