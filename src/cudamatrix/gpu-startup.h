// The start of a program that multiplies matrices on a GPU.

#pragma once

#include <functional>
#include <future>
#include <vector>

#include "cudamatrix/compute-device.h"

namespace kaldi {
inline namespace cortado {

class GpuProgram;

// Opens the device and loads its libraries on other threads while
// `read_inputs` runs on this one. Unless a flag says otherwise, products are
// TF32, and training is in bfloats where the card has them.
ComputeDevice SelectDeviceWhile(GpuProgram *gpu,
                                const std::function<void()> &read_inputs);
// cuBLASLt unpacks each family of kernels when it first chooses from it. This
// starts that on other threads, for the families that training uses. Failures
// are left for the first product to report.
std::vector<std::future<void>> WarmUpGpuBlas(const Stream &stream,
                                             MatmulPrecision precision);
// What training would use on a recent GPU.
MatmulPrecision TrainingPrecision(const GpuProgram &gpu);
// SelectDeviceWhile() for a decoder, whose layers are in half precision unless
// a flag asks for TF32 or FP32.
ComputeDevice SelectDecodingDeviceWhile(
    GpuProgram *gpu, const std::function<void()> &read_inputs);
// What such a decoder would use on a recent GPU.
MatmulPrecision DecodingPrecision(const GpuProgram &gpu);

}  // namespace cortado
}  // namespace kaldi
