// Where networks run, and at what precision.

#pragma once

#include "cudamatrix/blas.h"
#include "device/stream.h"

namespace kaldi {
inline namespace cortado {

struct ComputeDevice {
  DeviceKind kind = DeviceKind::kCpu;
  MatmulPrecision precision = MatmulPrecision::kFloat32;
  // With kCpu: host memory that stands in for a card's, in tests and estimates.
  CuMemoryAllocator *stand_in = nullptr;

  Stream NewStream() const {
    return stand_in ? Stream(*stand_in) : Stream(kind);
  }
  // Null for the CPU itself, whose memory has no budget.
  CuMemoryAllocator *Allocator() const;
  // The same, at kFloat16 in place of TF32 if it is a GPU that can.
  ComputeDevice InHalves() const;
};

}  // namespace cortado
}  // namespace kaldi
