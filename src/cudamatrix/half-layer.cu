#include "cudamatrix/half-layer.h"

#include <vector>

#include "cudamatrix/kernel-pack.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Null for zeros.
KALDI_HD inline const Half *RowOf(const HalfLayer &layer, HalfBlock block,
                                  int32 row) {
  if (block.offset < 0) return nullptr;
  return static_cast<const Half *>(layer.arena) +
         (block.offset + int64{row % layer.step_rows} * block.stride) *
             kHalvesInAPack;
}

KALDI_HD inline const Half *TermOf(const HalfLayer &layer, int32 row,
                                   int32 term) {
  return RowOf(
      layer, layer.terms[row / layer.step_rows * layer.num_terms + term], row);
}

KALDI_HD inline const Half *BypassOf(const HalfLayer &layer, int32 row) {
  return layer.bypass ? RowOf(layer, layer.bypass[row / layer.step_rows], row)
                      : nullptr;
}

// What follows the product, for `kWidth` neighbouring outputs of any row.
template <int kWidth>
class Ending {
 public:
  using Values = Pack<kWidth>;

  KALDI_HD Ending(const HalfLayer &layer, int32 col)
      : layer_(layer),
        col_(col),
        bias_(LoadOr(layer.bias, 0)),
        scale_(LoadOr(layer.scale, 1)),
        offset_(LoadOr(layer.offset, 0)) {}

  KALDI_HD void Store(int32 row, Values sums, const Values &bypass) const {
    for (int i = 0; i < kWidth; ++i) {
      const float x = sums[i] + bias_[i];
      sums[i] = (layer_.rectifies && x < 0 ? 0 : x) * scale_[i] + offset_[i];
    }
    sums.AddScaled(layer_.bypass_scale, bypass);
    const int64 place = int64{row} * layer_.weights.rows + col_;
    if (layer_.half_output) {
      sums.Store(layer_.half_output + place);
    } else {
      sums.Store(layer_.float_output + place);
    }
  }

 private:
  KALDI_HD Values LoadOr(const float *vector, float otherwise) const {
    return vector ? Values::Load(vector + col_) : Values::Filled(otherwise);
  }

  const HalfLayer &layer_;
  const int32 col_;
  const Values bias_, scale_, offset_;
};

void RunOnCpu(const HalfLayer &layer) {
  std::vector<float> spliced;
  for (int32 row = 0; row < layer.num_steps * layer.step_rows; ++row) {
    spliced.clear();
    for (int32 term = 0; term < layer.num_terms; ++term) {
      const Half *values = TermOf(layer, row, term);
      for (int32 k = 0; k < layer.term_dim; ++k)
        spliced.push_back(values ? values[k].Value() : 0);
    }
    const Half *bypass = BypassOf(layer, row);
    for (int32 col = 0; col < layer.weights.rows; ++col) {
      const Half *weight = layer.weights.RowData(col);
      float sum = 0;
      for (const float value : spliced) sum += value * (weight++)->Value();
      Ending<1>(layer, col)
          .Store(row, {{sum}}, {{bypass ? bypass[col].Value() : 0}});
    }
  }
}

#ifdef __CUDACC__

// A block computes kTileRows by kCols outputs, with its 8 warps arranged 4 by
// 2. It walks the splice in slices of kDepth columns, of which kStages are in
// shared memory at once: the input's rows, and then the weights'.
constexpr int kThreads = 256, kTileRows = 128, kDepth = 32, kStages = 4;
constexpr int kPacksInASlice = kDepth / kHalvesInAPack;
constexpr int kRowsAtOnce = kThreads / kPacksInASlice;

constexpr int StageBytes(int cols) {
  return (kTileRows + cols) * kDepth * static_cast<int>(sizeof(Half));
}

#if __CUDA_ARCH__ >= 800

// A pack's place in a stage. The twist spreads any 8 rows over all banks.
__device__ uint32 PlaceOf(int row, int pack) {
  return (row * kPacksInASlice + (pack ^ (row / 2 % kPacksInASlice))) * 16;
}

// Copies slices to shared memory, in order. A thread takes the same pack of
// every kRowsAtOnce-th row.
template <int kCols>
class SliceLoader {
 public:
  __device__ SliceLoader(const HalfLayer &layer, int32 first_row,
                         int32 first_col)
      : layer_(layer),
        row_(first_row + Row()),
        // Tensor cores give a thread columns 2q and 2q + 1 of each 8. In this
        // order, its four of 16 columns are neighbouring outputs.
        col_(first_col + Row() / 16 * 16 + Row() % 8 / 2 * 4 +
             Row() % 16 / 8 * 2 + Row() % 2) {}

  // Commits a group of copies, which is empty after the last slice.
  __device__ void LoadNext(uint32 stage) {
    if (term_ < layer_.num_terms) {
      if (done_ == 0) StartTerm();
      const int32 k = done_ + PackIndex() * kHalvesInAPack;
      const bool inside = k < layer_.term_dim;
      const uint32 place = stage + PlaceOf(Row(), PackIndex());
#pragma unroll
      for (int i = 0; i < kInputRows; ++i)
        CopyOrZero(place + PlaceOf(i * kRowsAtOnce, 0), inputs_[i] + k,
                   inside && inputs_[i]);
#pragma unroll
      for (int i = 0; i * kRowsAtOnce < kCols; ++i) {
        const int32 col = col_ + i * kRowsAtOnce;
        if (Row() + i * kRowsAtOnce < kCols)
          CopyOrZero(place + PlaceOf(kTileRows + i * kRowsAtOnce, 0),
                     &layer_.weights(col, term_ * layer_.term_dim + k),
                     inside && col < layer_.weights.rows);
      }
      done_ += kDepth;
      if (done_ >= layer_.term_dim) {
        done_ = 0;
        ++term_;
      }
    }
    asm volatile("cp.async.commit_group;");
  }

 private:
  static constexpr int kInputRows = kTileRows / kRowsAtOnce;

  static __device__ int Row() { return threadIdx.x / kPacksInASlice; }
  static __device__ int PackIndex() { return threadIdx.x % kPacksInASlice; }

  __device__ void StartTerm() {
#pragma unroll
    for (int i = 0; i < kInputRows; ++i) {
      const int32 row = row_ + i * kRowsAtOnce;
      inputs_[i] = row < layer_.num_steps * layer_.step_rows
                       ? TermOf(layer_, row, term_)
                       : nullptr;
    }
  }

  __device__ void CopyOrZero(uint32 to, const Half *from, bool copies) const {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to),
                 "l"(copies ? from : layer_.weights.data), "r"(copies ? 16 : 0)
                 : "memory");
  }

  const HalfLayer &layer_;
  const int32 row_, col_;
  const Half *inputs_[kInputRows] = {};
  int32 term_ = 0, done_ = 0;
};

// A warp's 32 by kCols / 2 sums, as tiles of 16 by 8.
template <int kCols>
class WarpSums {
 public:
  __device__ void AddSlice(uint32 stage) {
    const int lane = Lane();
#pragma unroll
    for (int pack = 0; pack < kPacksInASlice; pack += 2) {
      uint32 inputs[2][4];
#pragma unroll
      for (int m = 0; m < 2; ++m)
        LoadMatrices(
            stage + PlaceOf(FirstRow() + 16 * m + lane % 16, pack + lane / 16),
            inputs[m]);
#pragma unroll
      for (int n = 0; n < kGroups; ++n) {
        uint32 weights[4];
        LoadMatrices(stage + PlaceOf(kTileRows + FirstCol() + 16 * n +
                                         lane / 16 * 8 + lane % 8,
                                     pack + lane / 8 % 2),
                     weights);
#pragma unroll
        for (int m = 0; m < 2; ++m) {
          MultiplyAdd(inputs[m], weights[0], weights[1], sums_[m][n][0]);
          MultiplyAdd(inputs[m], weights[2], weights[3], sums_[m][n][1]);
        }
      }
    }
  }

  // A thread has four outputs in each group of 16, in every eighth row.
  template <int kWidth>
  __device__ void Store(const HalfLayer &layer, int32 tile_row,
                        int32 tile_col) const {
    const int32 first_row = tile_row + FirstRow() + Lane() / 4,
                first_col = tile_col + FirstCol() + Lane() % 4 * 4,
                num_rows = layer.num_steps * layer.step_rows;
    // All are asked for before any is used.
    HalfPack<4> bypass[4][kGroups] = {};
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      const int32 row = first_row + 8 * r;
      const Half *from = row < num_rows ? BypassOf(layer, row) : nullptr;
#pragma unroll
      for (int n = 0; n < kGroups; ++n)
        if (from && first_col + 16 * n < layer.weights.rows)
          bypass[r][n] = HalfPack<4>::Load(from + first_col + 16 * n);
    }
#pragma unroll
    for (int n = 0; n < kGroups; ++n) {
#pragma unroll
      for (int c = 0; c < 4; c += kWidth) {
        if (first_col + 16 * n + c >= layer.weights.rows) continue;
        const Ending<kWidth> ending(layer, first_col + 16 * n + c);
#pragma unroll
        for (int r = 0; r < 4; ++r) {
          Pack<kWidth> sums, added;
#pragma unroll
          for (int i = 0; i < kWidth; ++i) {
            sums[i] = sums_[r / 2][n][(c + i) / 2][r % 2 * 2 + (c + i) % 2];
            added[i] = bypass[r][n].halves[c + i].Value();
          }
          if (first_row + 8 * r < num_rows)
            ending.Store(first_row + 8 * r, sums, added);
        }
      }
    }
  }

 private:
  static constexpr int kGroups = kCols / 2 / 16;

  static __device__ int Lane() { return threadIdx.x % 32; }
  static __device__ int FirstRow() { return threadIdx.x / 64 * 32; }
  static __device__ int FirstCol() { return threadIdx.x / 32 % 2 * kCols / 2; }

  static __device__ void LoadMatrices(uint32 from, uint32 (&to)[4]) {
    asm volatile(
        "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
        : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
        : "r"(from)
        : "memory");
  }

  static __device__ void MultiplyAdd(const uint32 (&a)[4], uint32 b0, uint32 b1,
                                     float (&c)[4]) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
        "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
  }

  float sums_[2][kGroups][2][4] = {};
};

#endif

// Neighbouring blocks take the same rows, which are then read from the cache.
template <int kCols, int kWidth>
__global__ void __launch_bounds__(kThreads, 2)
    HalfLayerKernel([[maybe_unused]] const HalfLayer layer) {
#if __CUDA_ARCH__ >= 800
  extern __shared__ int4 shared[];
  const auto stage = [](uint32 slice) {
    return static_cast<uint32>(__cvta_generic_to_shared(shared)) +
           slice % kStages * StageBytes(kCols);
  };
  const int32 across = DivideRoundingUp(layer.weights.rows, kCols),
              first_row = blockIdx.x / across * kTileRows,
              first_col = blockIdx.x % across * kCols;
  const int32 num_slices =
      layer.num_terms * DivideRoundingUp(layer.term_dim, kDepth);
  SliceLoader<kCols> loader(layer, first_row, first_col);
  WarpSums<kCols> sums;
  for (int slice = 0; slice < kStages - 1; ++slice)
    loader.LoadNext(stage(slice));
  for (int32 slice = 0; slice < num_slices; ++slice) {
    asm volatile("cp.async.wait_group %0;" ::"n"(kStages - 2) : "memory");
    // This slice has arrived for all, and all are done with the one before.
    __syncthreads();
    loader.LoadNext(stage(slice + kStages - 1));
    sums.AddSlice(stage(slice));
  }
  sums.template Store<kWidth>(layer, first_row, first_col);
#endif
}

template <int kCols, int kWidth>
void Launch(const Stream &stream, const HalfLayer &layer) {
  constexpr int kSharedBytes = kStages * StageBytes(kCols);
  const cudaStream_t native = stream.Native();
  KALDI_CUDA_CHECK(cudaFuncSetAttribute(
      HalfLayerKernel<kCols, kWidth>,
      cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes));
  const int32 blocks =
      DivideRoundingUp(layer.num_steps * layer.step_rows, kTileRows) *
      DivideRoundingUp(layer.weights.rows, kCols);
  HalfLayerKernel<kCols, kWidth>
      <<<blocks, kThreads, kSharedBytes, native>>>(layer);
  KALDI_CUDA_CHECK(cudaGetLastError());
}

void RunOnGpu(const Stream &stream, const HalfLayer &layer) {
  const int32 outputs = layer.weights.rows;
  if (outputs % 4 != 0) return Launch<96, 1>(stream, layer);
  // A block's cost besides its columns is about that of 32 more.
  const auto cost = [outputs](int32 cols) {
    return DivideRoundingUp(outputs, cols) * (cols + 32);
  };
  if (cost(96) < std::min(cost(128), cost(160)))
    return Launch<96, 4>(stream, layer);
  (cost(160) < cost(128) ? Launch<160, 4> : Launch<128, 4>)(stream, layer);
}

#endif

}  // namespace

bool GpuRunsHalfLayers() {
#ifdef __CUDACC__
  cudaFuncAttributes code;
  KALDI_CUDA_CHECK(cudaFuncGetAttributes(&code, HalfLayerKernel<128, 4>));
  return code.ptxVersion >= 80;
#else
  return false;
#endif
}

void RunHalfLayer([[maybe_unused]] const Stream &stream,
                  const HalfLayer &layer) {
#ifdef __CUDACC__
  if (stream.OnGpu()) return RunOnGpu(stream, layer);
#endif
  RunOnCpu(layer);
}

void ConvertToHalves(const Stream &stream, MatrixView<const float> from,
                     MatrixView<Half> to) {
  KALDI_ASSERT(from.rows == to.rows && from.cols <= to.cols);
  KALDI_FOR_EACH(
      stream, to.rows, to.cols, (int32 r, int32 c) {
        to(r, c) = Half::From(c < from.cols ? from(r, c) : 0);
      });
}

}  // namespace cortado
}  // namespace kaldi
