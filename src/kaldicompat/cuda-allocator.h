// Kaldi has one allocator for good; we have one while a GPU is selected.

#pragma once

#include "device/cu-device.h"

namespace kaldi {
inline namespace cortado {

struct GlobalCudaAllocator {
  static void SetOptions(const CuAllocatorOptions &options) {
    CuDevice::Instantiate().SetAllocatorOptions(options);
  }
};

inline GlobalCudaAllocator g_cuda_allocator;

}  // namespace cortado
}  // namespace kaldi
