// Kernels in which the threads of a warp share each work item and reduce over
// it. On the CPU a warp has one thread. Sums have a fixed order, so results
// repeat from run to run.

#pragma once

#include <cmath>

#ifdef __CUDACC__
#include <cub/warp/warp_reduce.cuh>
#endif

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
    return Reduce(value, [](Real a, Real b) { return a + b; });
  }
  KALDI_HD float Max(float value) const {
    return Reduce(value, [](float a, float b) { return fmaxf(a, b); });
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

 private:
  template <typename Real, typename Join>
  static KALDI_HD Real Reduce(Real value, [[maybe_unused]] Join join) {
#ifdef __CUDA_ARCH__
    // A whole warp reduces by shuffles, and leaves this storage unused.
    typename cub::WarpReduce<Real>::TempStorage storage;
    value = cub::WarpReduce<Real>(storage).Reduce(value, join);
    value = __shfl_sync(~0u, value, 0);
#endif
    return value;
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
