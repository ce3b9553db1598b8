// The start of a program that multiplies matrices on a GPU.

#pragma once

#include <functional>

#include "cudamatrix/compute-device.h"

namespace kaldi {
inline namespace cortado {

class GpuProgram;

// Opens the device and loads its libraries on other threads while
// `read_inputs` runs on this one. Products are TF32 unless a flag says
// otherwise.
ComputeDevice SelectDeviceWhile(GpuProgram *gpu,
                                const std::function<void()> &read_inputs);
// The same for a decoder, whose layers are in half precision unless a flag asks
// for TF32 or FP32.
ComputeDevice SelectDecodingDeviceWhile(
    GpuProgram *gpu, const std::function<void()> &read_inputs);
// What such a decoder would use on a recent GPU.
MatmulPrecision DecodingPrecision(const GpuProgram &gpu);

}  // namespace cortado
}  // namespace kaldi
