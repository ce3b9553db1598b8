// The GPU flags of a program. Including this header is what makes the build
// link a program with CUDA.

#pragma once

#include <string>

#include "device/stream.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

class GpuProgram {
 public:
  // Registers --use-gpu with this default, the allocator's flags
  // (--cuda-memory-proportion and others) and Kaldi's other --cuda-* flags.
  GpuProgram(OptionsItf *options, std::string default_use_gpu);

  // Call once the flags are read. Acts on --use-gpu (yes, no, optional or
  // wait) and has RunProgram shut the GPU down and reset it at exit. May run on
  // another thread while the program reads its inputs.
  DeviceKind SelectDevice();

 private:
  std::string use_gpu_;
};

}  // namespace cortado
}  // namespace kaldi
