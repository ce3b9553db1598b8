// The one GPU that this process uses.

#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "device/card-claim.h"
#include "device/cu-allocator.h"
#include "device/gpu-runtime.h"

namespace kaldi {
inline namespace cortado {

// Kaldi's two names for one choice.
void RegisterTensorFloat32Flags(OptionsItf *options, bool *tensor_cores,
                                bool *tf32_compute);

class CuDevice {
 public:
  static constexpr int32 kAnyCard = -1;

  static CuDevice &Instantiate();
  // For tests. `runtime` is null in a build without CUDA.
  explicit CuDevice(GpuRuntime *runtime) : runtime_(runtime) {}

  // Kaldi's --cuda-use-tensor-cores and --cuda-use-tf32-compute, for CuMatrix.
  static void RegisterDeviceOptions(OptionsItf *options);
  static void EnableTensorCores(bool enable = true);
  static bool WantsTensorCores();
  // Whether either is set.
  static bool WantsTensorFloat32();

  // "yes" takes a GPU or throws, "optional" takes one if it can, "wait" waits
  // while all are busy or full, and "no" does nothing. Keeps a GPU already
  // selected, but throws if that is not the chosen `card`.
  void SelectGpuId(const std::string &use_gpu, int32 card = kAnyCard);
  // Both share a context with the rest of the process: a card's primary one, or
  // whichever is current on this thread.
  void SelectAndInitializeGpuIdWithExistingCudaContext(int32 card) {
    SelectGpuId("yes", card);
  }
  void UseCurrentContext();
  // The same for one that runs none of Cortado's kernels, so any card will do.
  void UseCurrentContextForMemory();

  bool Enabled() const { return session_ != 0; }
  // -1 if there is none.
  int32 ActiveGpuId() const { return Enabled() ? card_ : -1; }
  bool BuiltWithCuda() const { return runtime_ != nullptr; }
  // Lines on what was built, the driver and each visible card. Opens no card.
  std::vector<std::string> Describe() const;
  // Kaldi's programs call this; here any thread may always use the GPU.
  void AllowMultithreading() {}

  // Sets g_allocator_options, and the allocator of a GPU that is selected.
  // Throws if a value is out of range.
  void SetAllocatorOptions(const CuAllocatorOptions &options) const;

  // These need a selected GPU, and make it current on the calling thread.
  const GpuProperties &Properties() const;
  int32 NumMultiprocessors() const { return Properties().num_multiprocessors; }
  int32 MaxSharedBytesPerBlock() const {
    return Properties().shared_bytes_per_block;
  }
  CuMemoryAllocator &Allocator() const;
  GpuRuntime &Runtime() const;

  // Both log peak memory use, if a GPU is selected.
  void PrintProfile() const;
  void PrintMemoryUsage() const { PrintProfile(); }

  // Waits for queued work and releases all memory; a GPU may then be selected
  // again. A reset also destroys the context, so only code that owns the
  // process should ask for one.
  enum ContextFate { kKeepContext, kResetContext };
  // Buffers that are still live get a warning, unless that is expected.
  enum Leftovers { kNoBuffersRemain, kBuffersMayRemain };
  void Shutdown(ContextFate fate,
                Leftovers leftovers = kNoBuffersRemain) noexcept;
  // `release` runs at the start of the next shutdown, and must not throw.
  void AtShutdown(std::function<void()> release);

  // Differs for each selection, and is 0 while there is none. Handles remember
  // it, to notice that they have outlived their GPU.
  int32 Session() const { return session_; }

 private:
  friend class GpuSession;

  GpuCode::Fit FitOn(int32 card) const;
  // False if the build cannot run on it. Warns if the driver must compile
  // first.
  bool CheckCode(int32 card, std::string *problem) const;
  void AdoptContext(bool runs_kernels);
  bool OpenBestCard(std::vector<int32> cards, std::string *problem);
  int32 Claim(const std::vector<int32> &cards);
  void StartSession(bool waits);

  GpuRuntime *const runtime_;
  std::mutex mutex_;
  int32 card_ = -1;
  int32 num_sessions_ = 0;
  std::atomic<int32> session_{0};
  std::atomic<int32> last_reset_session_{0};
  GpuProperties properties_;
  CardClaim claim_;
  std::unique_ptr<CuMemoryAllocator> allocator_;
  std::vector<std::function<void()>> at_shutdown_;
};

// Waits for all work on the selected GPU, if there is one.
void SynchronizeGpu();

}  // namespace cortado
}  // namespace kaldi
