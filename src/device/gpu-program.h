// The GPU flags of a program. Including this header is what makes the build
// link a program with CUDA.

#pragma once

#include <functional>
#include <optional>
#include <string>

#include "device/stream.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

class GpuProgram {
 public:
  // Registers --use-gpu with this default, the allocator's flags
  // (--cuda-memory-proportion and others) and Kaldi's other --cuda-* flags.
  // `options` must outlive this object.
  GpuProgram(OptionsItf *options, std::string default_use_gpu);
  GpuProgram(const GpuProgram &) = delete;
  GpuProgram &operator=(const GpuProgram &) = delete;

  // Call once the flags are read. Acts on --use-gpu (yes, no, optional or
  // wait) and has RunProgram shut the GPU down and reset it at exit, also after
  // SIGINT or SIGTERM. May run on another thread while the program reads its
  // inputs. A build without CUDA takes the CPU unless the user asked for a GPU.
  DeviceKind SelectDevice();
  // Does the exit's work on the GPU now, on another thread, while `finish` runs
  // on this one. No buffer or stream may be left.
  void ShutDownWhile(const std::function<void()> &finish) const;
  // Whether SelectDevice() will look for a GPU.
  bool MayUseGpu() const { return use_gpu_ != "no"; }

  // What --cuda-use-tensor-cores and --cuda-use-tf32-compute were set to.
  std::optional<bool> UseTensorCores() const;
  std::optional<bool> UseTf32Compute() const;
  // True if either is true, false if one is false, else `by_default`.
  bool WantsTensorFloat32(bool by_default) const;

 private:
  bool WasGiven(const std::string &flag, bool differs_from_default) const;

  const OptionsItf *options_;
  const std::string default_use_gpu_;
  std::string use_gpu_;
  int32 card_ = -1;
  bool use_tensor_cores_ = false;
  bool use_tf32_compute_ = false;
};

}  // namespace cortado
}  // namespace kaldi
