// Kernels in which a few threads share each work item and reduce over it. A
// team is a warp on the GPU and one thread on the CPU. Sums have a fixed order,
// so results repeat from run to run.

#pragma once

#include <cmath>

#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

struct Team {
  int32 item;
  int32 lane;  // this thread's place in the team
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
void ForEachTeamOnCpu(int32 items, Body body) {
  constexpr int64 kTypicalCost = 512;
  CpuThreads::Share(items, kTypicalCost, [&](int32 first, int32 end) {
    const Body own = body;
    for (int32 item = first; item < end; ++item) own(Team{item, 0});
  });
}

#ifdef __CUDACC__

// x is the lane; y and the block choose the item.
template <typename Body>
__global__ void ForEachTeamKernel(int32 items, Body body) {
  const int32 item = blockIdx.x * blockDim.y + threadIdx.y;
  if (item < items) body(Team{item, static_cast<int32>(threadIdx.x)});
}

template <typename Body>
void ForEachTeamOnGpu(const Stream &stream, int32 items, Body body) {
  constexpr int32 kTeamsPerBlock = 4;
  if (items <= 0) return;
  ForEachTeamKernel<<<DivideRoundingUp(items, kTeamsPerBlock),
                      dim3(32, kTeamsPerBlock), 0, stream.Native()>>>(items,
                                                                      body);
  KALDI_CUDA_CHECK(cudaGetLastError());
}

#endif

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi

// Like KALDI_FOR_EACH, with a body that takes (Team team).
#ifdef __CUDACC__
#define KALDI_FOR_EACH_TEAM(stream, items, ...)         \
  ((stream).OnGpu()                                     \
       ? ::kaldi::internal::ForEachTeamOnGpu(           \
             stream, items, [=] __device__ __VA_ARGS__) \
       : ::kaldi::internal::ForEachTeamOnCpu(items, [=] __VA_ARGS__))
#else
#define KALDI_FOR_EACH_TEAM(stream, items, ...) \
  ((void)(stream), ::kaldi::internal::ForEachTeamOnCpu(items, [=] __VA_ARGS__))
#endif
