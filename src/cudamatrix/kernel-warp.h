// Kernels in which the threads of a warp share each work item and reduce over
// it. On the CPU a warp has one thread. Sums have a fixed order, so results
// repeat from run to run.

#pragma once

#include <cmath>

#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

struct Warp {
  int32 item;
  int32 lane;  // this thread's place in the warp
#ifdef __CUDA_ARCH__
  static constexpr int32 kSize = 32;
#else
  static constexpr int32 kSize = 1;
#endif

  // Every member must call these, and every member gets the result.
  template <typename Real>
  KALDI_HD Real Sum(Real value) const {
#ifdef __CUDA_ARCH__
    for (int distance = kSize / 2; distance > 0; distance /= 2)
      value += __shfl_xor_sync(~0u, value, distance);
#endif
    return value;
  }
  KALDI_HD float Max(float value) const {
#ifdef __CUDA_ARCH__
    for (int distance = kSize / 2; distance > 0; distance /= 2)
      value = fmaxf(value, __shfl_xor_sync(~0u, value, distance));
#endif
    return value;
  }
  // Makes the members' writes visible to each other.
  KALDI_HD void Sync() const {
#ifdef __CUDA_ARCH__
    __syncwarp();
#endif
  }
  template <typename Real>
  KALDI_HD double SumOf(const Real *values, int32 count) const {
    double sum = 0;
    for (int32 i = lane; i < count; i += kSize) sum += values[i];
    return Sum(sum);
  }
};

namespace internal {

template <typename Body>
void ForEachWarpOnCpu(int32 items, Body body) {
  constexpr int64 kTypicalCost = 512;
  CpuThreads::Share(items, kTypicalCost, [&](int32 first, int32 end) {
    const Body own = body;
    for (int32 item = first; item < end; ++item) own(Warp{item, 0});
  });
}

#ifdef __CUDACC__

// x is the lane; y and the block choose the item.
template <typename Body>
__global__ void ForEachWarpKernel(int32 items, Body body) {
  const int32 item = blockIdx.x * blockDim.y + threadIdx.y;
  if (item < items) body(Warp{item, static_cast<int32>(threadIdx.x)});
}

template <typename Body>
void ForEachWarpOnGpu(const Stream &stream, int32 items, Body body) {
  constexpr int32 kWarpsPerBlock = 4;
  if (items <= 0) return;
  ForEachWarpKernel<<<DivideRoundingUp(items, kWarpsPerBlock),
                      dim3(32, kWarpsPerBlock), 0, stream.Native()>>>(items,
                                                                      body);
  KALDI_CUDA_CHECK(cudaGetLastError());
}

#endif

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi

// Like KALDI_FOR_EACH, with a body that takes (Warp warp).
#ifdef __CUDACC__
#define KALDI_FOR_EACH_WARP(stream, items, ...)         \
  ((stream).OnGpu()                                     \
       ? ::kaldi::internal::ForEachWarpOnGpu(           \
             stream, items, [=] __device__ __VA_ARGS__) \
       : ::kaldi::internal::ForEachWarpOnCpu(items, [=] __VA_ARGS__))
#else
#define KALDI_FOR_EACH_WARP(stream, items, ...) \
  ((void)(stream), ::kaldi::internal::ForEachWarpOnCpu(items, [=] __VA_ARGS__))
#endif
