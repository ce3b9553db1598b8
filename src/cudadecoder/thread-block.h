// The threads that search one channel together: a block on the GPU, a single
// thread on the CPU. Code written with these functions runs on both. Include
// this only from .cu files.

#pragma once

#include <cstring>

#include "base/kaldi-types.h"

#ifdef __CUDACC__
#include <cub/warp/warp_scan.cuh>
#define KALDI_BLOCK_FUNCTION __host__ __device__ __forceinline__
#else
#define KALDI_BLOCK_FUNCTION inline
#endif

namespace kaldi {
inline namespace cortado {

namespace block {

constexpr uint32 kMaxSize = 1024;

// Items that belong to one owner, such as the arcs of a token.
struct Range {
  uint32 first = 0;
  uint32 count = 0;
  float cost = 0.0f;
};

#ifdef __CUDA_ARCH__

constexpr bool kIsOneThread = false;
KALDI_BLOCK_FUNCTION uint32 Rank() { return threadIdx.x; }
KALDI_BLOCK_FUNCTION uint32 Size() { return blockDim.x; }
KALDI_BLOCK_FUNCTION void Sync() { __syncthreads(); }
// Also does Sync().
KALDI_BLOCK_FUNCTION bool Any(bool mine) { return __syncthreads_or(mine); }

// These are atomic, and return the old value.
KALDI_BLOCK_FUNCTION uint32 Increment(uint32 *value) {
  return atomicAdd(value, 1u);
}
KALDI_BLOCK_FUNCTION uint32 Lower(uint32 *value, uint32 to) {
  return atomicMin(value, to);
}
KALDI_BLOCK_FUNCTION void Lower(uint64 *value, uint64 to) {
  atomicMin(reinterpret_cast<unsigned long long *>(value), to);
}
KALDI_BLOCK_FUNCTION uint32 Replace(uint32 *value, uint32 expected, uint32 by) {
  return atomicCAS(value, expected, by);
}
// Reads a value that other threads may be changing.
KALDI_BLOCK_FUNCTION uint32 Peek(const uint32 &value) {
  return *static_cast<const volatile uint32 *>(&value);
}
KALDI_BLOCK_FUNCTION void Prefetch(const void *address) {
  asm volatile("prefetch.L2 [%0];" ::"l"(address));
}
// Never fused into a sum, so that both devices round alike.
KALDI_BLOCK_FUNCTION float Multiply(float a, float b) {
  return __fmul_rn(a, b);
}

// Calls visit(owner, item, cost) for each item of range_of(owner), for all
// owners. A warp takes 32 owners and deals their items out evenly to its lanes.
// Neighbouring owners go to different warps, since large ranges come in runs.
template <typename RangeOf, typename Visit>
KALDI_BLOCK_FUNCTION void ForEachInRanges(uint32 num_owners, RangeOf range_of,
                                          Visit visit) {
  constexpr uint32 kAll = 0xffffffff, kLanes = 32;
  const uint32 lane = Rank() % kLanes, num_warps = Size() / kLanes;
  for (uint32 base = Rank() / kLanes; base < num_owners; base += Size()) {
    const uint32 owner = base + lane * num_warps;
    const Range mine = owner < num_owners ? range_of(owner) : Range{};
    // A whole warp scans by shuffles, and leaves this storage unused.
    cub::WarpScan<uint32>::TempStorage storage;
    uint32 end, total;  // of this lane's items among the warp's, and of all
    cub::WarpScan<uint32>(storage).InclusiveSum(mine.count, end, total);
    const uint32 offset = mine.first - (end - mine.count);
    for (uint32 k = lane; k - lane < total; k += kLanes) {
      uint32 source = 0;
      for (uint32 step = kLanes / 2; step > 0; step /= 2)
        if (__shfl_sync(kAll, end, source + step - 1) <= k) source += step;
      const uint32 item = __shfl_sync(kAll, offset, source) + k;
      const float cost = __shfl_sync(kAll, mine.cost, source);
      if (k < total) visit(base + source * num_warps, item, cost);
    }
  }
}

#else

constexpr bool kIsOneThread = true;
KALDI_BLOCK_FUNCTION uint32 Rank() { return 0; }
KALDI_BLOCK_FUNCTION uint32 Size() { return 1; }
KALDI_BLOCK_FUNCTION void Sync() {}
KALDI_BLOCK_FUNCTION bool Any(bool mine) { return mine; }

KALDI_BLOCK_FUNCTION uint32 Increment(uint32 *value) { return (*value)++; }
KALDI_BLOCK_FUNCTION uint32 Lower(uint32 *value, uint32 to) {
  const uint32 old = *value;
  *value = to < old ? to : old;
  return old;
}
KALDI_BLOCK_FUNCTION void Lower(uint64 *value, uint64 to) {
  *value = to < *value ? to : *value;
}
KALDI_BLOCK_FUNCTION uint32 Replace(uint32 *value, uint32 expected, uint32 by) {
  const uint32 old = *value;
  if (old == expected) *value = by;
  return old;
}
KALDI_BLOCK_FUNCTION uint32 Peek(const uint32 &value) { return value; }
KALDI_BLOCK_FUNCTION void Prefetch(const void *address) {
  __builtin_prefetch(address);
}
// The search needs a cost to be the same wherever it is computed, and where the
// processor has fused multiply-adds, the compiler would use them only in part.
KALDI_BLOCK_FUNCTION float Multiply(float a, float b) {
#ifdef __FP_FAST_FMAF
  const volatile float product = a * b;
  return product;
#else
  return a * b;
#endif
}

template <typename RangeOf, typename Visit>
KALDI_BLOCK_FUNCTION void ForEachInRanges(uint32 num_owners, RangeOf range_of,
                                          Visit visit) {
  for (uint32 owner = 0; owner < num_owners; ++owner) {
    const Range range = range_of(owner);
    for (uint32 i = 0; i < range.count; ++i)
      visit(owner, range.first + i, range.cost);
  }
}

#endif

// Shares out the indexes from `first` up to `end`. Does not Sync().
template <typename Body>
KALDI_BLOCK_FUNCTION void ForEach(uint32 first, uint32 end, Body body) {
  for (uint32 i = first + Rank(); i < end; i += Size()) body(i);
}

// One thread runs `body` while the others stand still.
template <typename Body>
KALDI_BLOCK_FUNCTION void Alone(Body body) {
  Sync();
  if (Rank() == 0) body();
  Sync();
}

// Gives every thread the value that all earlier work left in `shared`.
template <typename T>
KALDI_BLOCK_FUNCTION T Agree(const T &shared) {
  Sync();
  const T value = shared;
  Sync();
  return value;
}

// Integers that compare as the costs do, for Lower().
KALDI_BLOCK_FUNCTION uint32 ToOrdered(float cost) {
  uint32 bits;
  memcpy(&bits, &cost, sizeof bits);
  return bits >> 31 ? ~bits : bits | 0x80000000u;
}
KALDI_BLOCK_FUNCTION float FromOrdered(uint32 ordered) {
  const uint32 bits = ordered >> 31 ? ordered & 0x7fffffffu : ~ordered;
  float cost;
  memcpy(&cost, &bits, sizeof cost);
  return cost;
}
constexpr uint32 kOrderedInfinity = 0xff800000u;

}  // namespace block

}  // namespace cortado
}  // namespace kaldi
