#include "cudamatrix/gather.h"

#include "cudamatrix/kernel-pack.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace {

template <int kWidth, bool kMixed>
KALDI_HD void GatherPack(const GatherTile &tile, const GatherSource *sources,
                         int64 row, int32 col, float *arena) {
  auto *const halves = reinterpret_cast<Half *>(arena);
  auto sum = Pack<kWidth>::Filled(tile.constant);
  for (int32 i = 0; i < tile.num_sources; ++i) {
    const GatherSource source = sources[tile.first_source + i];
    const int64 from = source.offset + row * source.stride + col;
    sum.AddScaled(source.scale, kMixed && source.is_half
                                    ? Pack<kWidth>::Load(halves + from)
                                    : Pack<kWidth>::Load(arena + from));
  }
  const int64 to = tile.offset + row * tile.stride + col;
  if (kMixed && tile.is_half) {
    sum.Store(halves + to);
  } else {
    sum.Store(arena + to);
  }
}

template <int kWidth, bool kMixed>
[[gnu::flatten]] void GatherTileOnCpu(const GatherTile &tile,
                                      const GatherSource *sources,
                                      int32 step_rows, float *arena) {
  for (int32 row = 0; row < step_rows; ++row)
    for (int32 col = 0; col < tile.cols; col += kWidth)
      GatherPack<kWidth, kMixed>(tile, sources, row, col, arena);
}

#ifdef __CUDACC__

template <int kWidth, bool kMixed>
__device__ void GatherTileOnGpu(const GatherTile &tile,
                                const GatherSource *sources, int32 step_rows,
                                float *arena) {
  const int32 packs = tile.cols / kWidth;
  for (int32 i = blockIdx.y * blockDim.x + threadIdx.x; i < step_rows * packs;
       i += gridDim.y * blockDim.x)
    GatherPack<kWidth, kMixed>(tile, sources, i / packs, i % packs * kWidth,
                               arena);
}

// Block x takes a tile; the threads of all blocks y stride over its elements.
template <bool kMixed>
__global__ void GatherTilesKernel(const GatherTile *tiles,
                                  const GatherSource *sources, int32 step_rows,
                                  float *arena) {
  const GatherTile tile = tiles[blockIdx.x];
  if (tile.wide)
    GatherTileOnGpu<4, kMixed>(tile, sources, step_rows, arena);
  else
    GatherTileOnGpu<1, kMixed>(tile, sources, step_rows, arena);
}

#endif

template <bool kMixed>
void Gather([[maybe_unused]] const Stream &stream, Span<const GatherTile> tiles,
            const GatherSource *sources, int32 step_rows, int32 max_cols,
            float *arena) {
  if (tiles.Empty()) return;
#ifdef __CUDACC__
  if (stream.OnGpu()) {
    constexpr int64 kThreads = 256, kFloatsPerBlock = kThreads * 16;
    const int64 blocks_per_tile = std::min<int64>(
        DivideRoundingUp(int64{step_rows} * max_cols, kFloatsPerBlock), 256);
    GatherTilesKernel<kMixed>
        <<<dim3(tiles.size, blocks_per_tile), kThreads, 0, stream.Native()>>>(
            tiles.data, sources, step_rows, arena);
    return KALDI_CUDA_CHECK(cudaGetLastError());
  }
#endif
  CpuThreads::Share(
      static_cast<int32>(tiles.size), int64{step_rows} * max_cols,
      [&](int32 first, int32 end) {
        for (const GatherTile &tile : tiles.Range(first, end - first))
          (tile.wide
               ? GatherTileOnCpu<4, kMixed>
               : GatherTileOnCpu<1, kMixed>)(tile, sources, step_rows, arena);
      });
}

}  // namespace

void GatherTiles(const Stream &stream, Span<const GatherTile> tiles,
                 const GatherSource *sources, int32 step_rows, int32 max_cols,
                 float *arena) {
  Gather<false>(stream, tiles, sources, step_rows, max_cols, arena);
}

void GatherMixedTiles(const Stream &stream, Span<const GatherTile> tiles,
                      const GatherSource *sources, int32 step_rows,
                      int32 max_cols, float *arena) {
  Gather<true>(stream, tiles, sources, step_rows, max_cols, arena);
}

void SumShiftedTerms(const Stream &stream, MatrixView<const float> terms,
                     const int32 *term_steps, int32 step_rows,
                     MatrixView<float> sums) {
  const int32 num_terms = terms.cols / sums.cols;
  KALDI_FOR_EACH(
      stream, sums.rows, sums.cols, (int32 r, int32 c) {
        float sum = 0;
        for (int32 k = 0; k < num_terms; ++k) {
          const int32 step = term_steps[r / step_rows * num_terms + k];
          if (step >= 0)
            sum += terms(step * step_rows + r % step_rows, c * num_terms + k);
        }
        sums(r, c) = sum;
      });
}

void SpreadShiftedTerms(const Stream &stream, MatrixView<const float> sums,
                        const int32 *sum_steps, int32 step_rows,
                        MatrixView<float> terms) {
  const int32 num_terms = terms.cols / sums.cols;
  KALDI_FOR_EACH(
      stream, terms.rows, sums.cols, (int32 r, int32 c) {
        for (int32 k = 0; k < num_terms; ++k) {
          const int32 step = sum_steps[r / step_rows * num_terms + k];
          terms(r, c * num_terms + k) =
              step < 0 ? 0.0f : sums(step * step_rows + r % step_rows, c);
        }
      });
}

void GatherColumns(const Stream &stream, MatrixView<const float> in,
                   const int32 *columns, MatrixView<float> out) {
  KALDI_FOR_EACH(
      stream, out.rows, out.cols, (int32 r, int32 c) {
        const int32 column = columns[c];
        out(r, c) = column >= 0            ? in(r, column)
                    : column == kOneColumn ? 1.0f
                                           : 0.0f;
      });
}

void SumColumnGroups(const Stream &stream, MatrixView<const float> in,
                     const int32 *starts, const int32 *columns,
                     MatrixView<float> out) {
  KALDI_FOR_EACH(
      stream, out.rows, out.cols, (int32 r, int32 c) {
        float sum = 0;
        for (int32 i = starts[c]; i < starts[c + 1]; ++i)
          sum += in(r, columns[i]);
        out(r, c) = sum;
      });
}

}  // namespace cortado
}  // namespace kaldi
