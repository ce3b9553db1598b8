// The first half of a sum over rows: three quantities for every column, summed
// within each of up to kMaxRowGroups groups of rows.

#pragma once

#include <algorithm>
#include <vector>

#include "cudamatrix/kernel-pack.h"
#include "cudamatrix/kernel-warp.h"

namespace kaldi {
inline namespace cortado {

constexpr int32 kNumColumnSums = 3;
constexpr int32 kMaxRowGroups = 128;

struct PartialSums {
  float *data;  // [quantity][column][group]
  int32 cols;
  int32 groups;

  PartialSums(float *memory, int32 num_rows, int32 num_cols)
      : data(memory),
        cols(num_cols),
        groups(
            std::clamp(std::min(num_rows / 32, kMaxRowGroups * 1024 / num_cols),
                       1, kMaxRowGroups)) {}

  KALDI_HD float *Groups(int32 quantity, int32 col) const {
    return data + (static_cast<int64>(quantity) * cols + col) * groups;
  }
  KALDI_HD double Total(const Warp &warp, int32 quantity, int32 col) const {
    return warp.SumOf(Groups(quantity, col), groups);
  }
};

template <int kWidth>
struct ColumnTerms {
  Pack<kWidth> quantities[kNumColumnSums];
};

template <int kWidth, typename Terms>
[[gnu::flatten]] void SumGroupOnCpu(int32 rows, const Terms &shared,
                                    PartialSums sums, int32 group) {
  const Terms terms = shared;
  const int32 group_rows = DivideRoundingUp(rows, sums.groups),
              packs = sums.cols / kWidth;
  std::vector<ColumnTerms<kWidth>> totals(packs);
  for (int32 r = group * group_rows;
       r < std::min(rows, (group + 1) * group_rows); ++r)
    for (int32 pack = 0; pack < packs; ++pack)
      terms.AddTo(r, pack * kWidth, &totals[pack]);
  for (int32 q = 0; q < kNumColumnSums; ++q)
    for (int32 c = 0; c < sums.cols; ++c)
      sums.Groups(q, c)[group] = totals[c / kWidth].quantities[q][c % kWidth];
}

#ifdef __CUDACC__

// x covers the packs of a row. Block y takes a group of rows, and its threads y
// stride over them.
template <int kWidth, typename Terms>
__global__ void SumColumnsKernel(int32 rows, Terms terms, PartialSums sums) {
  __shared__ float shared[kNumColumnSums][8][32 * kWidth];
  const int32 first_col = blockIdx.x * 32 * kWidth,
              col = first_col + threadIdx.x * kWidth;
  const int32 group_rows = DivideRoundingUp(rows, sums.groups),
              end = min(rows, static_cast<int32>(blockIdx.y + 1) * group_rows);
  ColumnTerms<kWidth> total = {};
  if (col < sums.cols) {
#pragma unroll 4
    for (int32 r = blockIdx.y * group_rows + threadIdx.y; r < end; r += 8)
      terms.AddTo(r, col, &total);
  }
  for (int q = 0; q < kNumColumnSums; ++q)
    for (int i = 0; i < kWidth; ++i)
      shared[q][threadIdx.y][threadIdx.x * kWidth + i] = total.quantities[q][i];
  __syncthreads();
  for (int32 i = threadIdx.y * 32 + threadIdx.x;
       i < kNumColumnSums * 32 * kWidth; i += 256) {
    const int32 q = i / (32 * kWidth), c = i % (32 * kWidth);
    float sum = 0;
    for (int y = 0; y < 8; ++y) sum += shared[q][y][c];
    if (first_col + c < sums.cols)
      sums.Groups(q, first_col + c)[blockIdx.y] = sum;
  }
}

#endif

// terms.AddTo(row, col, &total) adds the quantities of one pack.
template <int kWidth, typename Terms>
void SumColumns([[maybe_unused]] const Stream &stream, int32 rows,
                const Terms &terms, const PartialSums &sums) {
#ifdef __CUDACC__
  if (stream.OnGpu()) {
    const dim3 grid(DivideRoundingUp(sums.cols, 32 * kWidth), sums.groups);
    SumColumnsKernel<kWidth>
        <<<grid, dim3(32, 8), 0, stream.Native()>>>(rows, terms, sums);
    return KALDI_CUDA_CHECK(cudaGetLastError());
  }
#endif

  CpuThreads::Share(sums.groups,
                    int64{DivideRoundingUp(rows, sums.groups)} * sums.cols,
                    [&](int32 first, int32 end) {
                      for (int32 group = first; group < end; ++group)
                        SumGroupOnCpu<kWidth>(rows, terms, sums, group);
                    });
}

}  // namespace cortado
}  // namespace kaldi
