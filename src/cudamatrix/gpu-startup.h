// The start of a program that multiplies matrices on a GPU.

#pragma once

#include <functional>

#include "cudamatrix/blas.h"
#include "device/stream.h"

namespace kaldi {
inline namespace cortado {

class GpuProgram;

struct ComputeDevice {
  DeviceKind kind = DeviceKind::kCpu;
  MatmulPrecision precision = MatmulPrecision::kFloat32;
};

// Opens the device and loads its libraries on other threads while
// `read_inputs` runs on this one. Products are TF32 unless a flag says
// otherwise.
ComputeDevice SelectDeviceWhile(GpuProgram *gpu,
                                const std::function<void()> &read_inputs);

}  // namespace cortado
}  // namespace kaldi
