// Where networks run, and at what precision.

#pragma once

#include <optional>

#include "cudamatrix/blas.h"
#include "device/stream.h"

namespace kaldi {
inline namespace cortado {

struct ComputeDevice {
  DeviceKind kind = DeviceKind::kCpu;
  MatmulPrecision precision = MatmulPrecision::kFloat32;
  // With kCpu: host memory that stands in for a card's, in tests and estimates.
  CuMemoryAllocator *stand_in = nullptr;
  MatmulPrecision training_precision = precision;

  Stream NewStream() const {
    return stand_in ? Stream(*stand_in) : Stream(kind);
  }
  // Null for the CPU itself, whose memory has no budget.
  CuMemoryAllocator *Allocator() const;
};

// At `precision`, or the nearest that the device has.
ComputeDevice DecodingDevice(DeviceKind kind, MatmulPrecision precision);

// What a decoder uses on a recent GPU, given --cuda-use-tensor-cores and
// --cuda-use-tf32-compute where the user has set them.
MatmulPrecision DecodingPrecision(std::optional<bool> tensor_cores,
                                  std::optional<bool> tf32_compute);

}  // namespace cortado
}  // namespace kaldi
