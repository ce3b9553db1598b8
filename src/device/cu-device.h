// The one GPU that this process uses.

#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "device/cu-allocator.h"
#include "device/gpu-runtime.h"

namespace kaldi {
inline namespace cortado {

class CuDevice {
 public:
  static CuDevice &Instantiate();
  // For tests. `runtime` is null in a build without CUDA.
  explicit CuDevice(GpuRuntime *runtime) : runtime_(runtime) {}

  // "yes" takes a GPU or throws, "optional" takes one if it can, "wait" waits
  // while all are busy, and "no" does nothing. Keeps a GPU already selected.
  void SelectGpuId(const std::string &use_gpu);
  bool Enabled() const { return session_ != 0; }
  bool BuiltWithCuda() const { return runtime_ != nullptr; }
  // Kaldi's programs call this; here any thread may always use the GPU.
  void AllowMultithreading() {}

  // These need a selected GPU, and make it current on the calling thread.
  const GpuProperties &Properties() const;
  int32 NumMultiprocessors() const { return Properties().num_multiprocessors; }
  int32 MaxSharedBytesPerBlock() const {
    return Properties().shared_bytes_per_block;
  }
  CuMemoryAllocator &Allocator() const;
  GpuRuntime &Runtime() const;

  // Logs peak memory use, if a GPU is selected.
  void PrintProfile() const;

  // Waits for queued work and releases all memory; a GPU may then be selected
  // again. A reset also destroys the context, so only code that owns the
  // process should ask for one.
  enum ContextFate { kKeepContext, kResetContext };
  void Shutdown(ContextFate fate) noexcept;

  // Differs for each selection, and is 0 while there is none. Handles remember
  // it, to notice that they have outlived their GPU.
  int32 Session() const { return session_; }

 private:
  bool OpenRoomiestCard(int32 num_cards, std::string *problem);
  void StartSession();

  GpuRuntime *const runtime_;
  std::mutex mutex_;
  int32 card_ = -1;
  int32 num_sessions_ = 0;
  std::atomic<int32> session_{0};
  GpuProperties properties_;
  std::unique_ptr<CuMemoryAllocator> allocator_;
};

}  // namespace cortado
}  // namespace kaldi
