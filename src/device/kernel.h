// Writing kernels. Include this only from .cu files, which are compiled twice:
// by nvcc, and as plain C++ for programs and builds without CUDA. Code that
// only nvcc can compile goes under #ifdef __CUDACC__.

#pragma once

#include <algorithm>

#include "device/cpu-threads.h"
#include "device/stream.h"

#ifdef __CUDACC__
#include <cuda_runtime.h>
#endif

namespace kaldi {
inline namespace cortado {

namespace internal {

// With all calls inlined and its own copy of the body, the compiler can hoist
// what a row's columns share.
template <typename Body>
[[gnu::flatten, gnu::noinline]] void ForRowsOnCpu(int32 first, int32 end,
                                                  int32 cols,
                                                  const Body &shared) {
  const Body body = shared;
  for (int32 r = first; r < end; ++r)
    for (int32 c = 0; c < cols; ++c) body(r, c);
}

template <typename Body>
void ForEachOnCpu(int32 rows, int32 cols, Body body) {
  CpuThreads::Share(rows, cols, [&](int32 first, int32 end) {
    ForRowsOnCpu(first, end, cols, body);
  });
}

#ifdef __CUDACC__

void CheckCuda(cudaError_t status, const char *call,
               const SourceLocation &where);

// x covers the columns; y strides over the rows.
template <typename Body>
__global__ void ForEachKernel(int32 rows, int32 cols, Body body) {
  const int32 c = blockIdx.x * blockDim.x + threadIdx.x;
  if (c >= cols) return;
  for (int32 r = blockIdx.y * blockDim.y + threadIdx.y; r < rows;
       r += gridDim.y * blockDim.y)
    body(r, c);
}

template <typename Body>
void ForEachOnGpu(const Stream &stream, int32 rows, int32 cols,
                  const SourceLocation &where, Body body) {
  if (rows <= 0 || cols <= 0) return;
  constexpr int32 kThreads = 256, kMaxGridHeight = 65535;
  int32 width = 1;
  while (width < cols && width < (rows == 1 ? kThreads : 64)) width *= 2;
  const int32 height = kThreads / width;
  const dim3 grid(DivideRoundingUp(cols, width),
                  std::min(DivideRoundingUp(rows, height), kMaxGridHeight));
  ForEachKernel<<<grid, dim3(width, height), 0, stream.Native()>>>(rows, cols,
                                                                   body);
  CheckCuda(cudaGetLastError(), "a kernel launch", where);
}

#endif

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi

// Runs one body for every (row, column), in any order, on the stream's device:
//   KALDI_FOR_EACH(stream, x.rows, x.cols, (int32 r, int32 c) {
//     y(r, c) = x(r, c);
//   });
// The body captures by value, so it must not mention members. nvcc allows it
// only in free functions and public methods. It is expanded once for each
// device because a lambda marked for both is not inlined on the host.
#ifdef __CUDACC__
#define KALDI_CUDA_CHECK(call) \
  ::kaldi::internal::CheckCuda((call), #call, KALDI_HERE)
#define KALDI_FOR_EACH(stream, rows, cols, ...)                          \
  ((stream).OnGpu()                                                      \
       ? ::kaldi::internal::ForEachOnGpu(                                \
             stream, rows, cols, KALDI_HERE, [=] __device__ __VA_ARGS__) \
       : ::kaldi::internal::ForEachOnCpu(rows, cols, [=] __VA_ARGS__))
#else
#define KALDI_FOR_EACH(stream, rows, cols, ...) \
  ((void)(stream), ::kaldi::internal::ForEachOnCpu(rows, cols, [=] __VA_ARGS__))
#endif
