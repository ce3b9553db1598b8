#include "cudamatrix/gather.h"

#include "cudamatrix/kernel-pack.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace {

template <int kWidth, bool kMixed>
KALDI_HD void GatherPack(const GatherTile &tile, const GatherSource *sources,
                         int64 row, int32 col, float *arena) {
  using Values = Pack<kWidth>;
  auto *const halves = reinterpret_cast<Half *>(arena);
  auto *const bfloats = reinterpret_cast<Bfloat *>(arena);
  auto sum = Values::Filled(tile.constant);
  for (int32 i = 0; i < tile.num_sources; ++i) {
    const GatherSource source = sources[tile.first_source + i];
    const int64 from = source.offset + row * source.stride + col;
    sum.AddScaled(source.scale, !kMixed || source.element == Element::kFloat
                                    ? Values::Load(arena + from)
                                : source.element == Element::kHalf
                                    ? Values::Load(halves + from)
                                    : Values::Load(bfloats + from));
  }
  const int64 to = tile.offset + row * tile.stride + col;
  if (!kMixed || tile.element == Element::kFloat) {
    sum.Store(arena + to);
  } else if (tile.element == Element::kHalf) {
    sum.Store(halves + to);
  } else {
    sum.Store(bfloats + to);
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

// A thread takes kWidth columns of the sums. With two terms, as in nearly all
// networks, it moves their terms with wide loads too.
template <int kWidth, typename T>
void SumShifted(const Stream &stream, MatrixView<T> terms,
                const int32 *term_steps, int32 step_rows, MatrixView<T> sums) {
  const int32 num_terms = terms.cols / sums.cols;
  KALDI_FOR_EACH(
      stream, sums.rows, sums.cols / kWidth, (int32 r, int32 pack) {
        const int32 *steps = term_steps + r / step_rows * num_terms;
        auto sum = Pack<kWidth>::Filled(0);
        for (int32 k = 0; k < (kWidth == 1 ? num_terms : 2); ++k) {
          if (steps[k] < 0) continue;
          const T *from = &terms(steps[k] * step_rows + r % step_rows,
                                 pack * kWidth * num_terms);
          if (kWidth == 1) {
            sum.AddScaled(1, Pack<kWidth>::Load(from + k));
          } else {
            const auto both = Pack<2 * kWidth>::Load(from);
            for (int i = 0; i < kWidth; ++i) sum[i] += both[2 * i + k];
          }
        }
        sum.Store(&sums(r, pack * kWidth));
      });
}

template <int kWidth, typename T>
void SpreadShifted(const Stream &stream, MatrixView<T> sums,
                   const int32 *sum_steps, int32 step_rows,
                   MatrixView<T> terms) {
  const int32 num_terms = terms.cols / sums.cols;
  KALDI_FOR_EACH(
      stream, terms.rows, sums.cols / kWidth, (int32 r, int32 pack) {
        const int32 *steps = sum_steps + r / step_rows * num_terms;
        T *to = &terms(r, pack * kWidth * num_terms);
        Pack<2 * kWidth> both;
        for (int32 k = 0; k < (kWidth == 1 ? num_terms : 2); ++k) {
          const auto sum =
              steps[k] < 0
                  ? Pack<kWidth>::Filled(0)
                  : Pack<kWidth>::Load(&sums(
                        steps[k] * step_rows + r % step_rows, pack * kWidth));
          if (kWidth == 1)
            sum.Store(to + k);
          else
            for (int i = 0; i < kWidth; ++i) both[2 * i + k] = sum[i];
        }
        if (kWidth > 1) both.Store(to);
      });
}

bool ShiftsWidePacks(const AnyMatrix &terms, const AnyMatrix &sums) {
  KALDI_ASSERT(terms.element == sums.element);
  return terms.cols == 2 * sums.cols && terms.HoldsPacksOf(8) &&
         sums.HoldsPacksOf(4);
}

template <int kWidth, typename T>
void GatherRuns(const Stream &stream, MatrixView<T> in, const int32 *runs,
                MatrixView<T> out) {
  KALDI_FOR_EACH(
      stream, out.rows, out.cols / kWidth, (int32 r, int32 c) {
        const int32 run = runs[c];
        auto values = run >= 0 ? Pack<kWidth>::Load(&in(r, run * kWidth))
                               : Pack<kWidth>::Filled(0);
        if (run == kOneColumn) values[0] = 1;
        values.Store(&out(r, c * kWidth));
      });
}

template <int kWidth, typename T>
void SumRuns(const Stream &stream, MatrixView<T> in, const int32 *starts,
             const int32 *runs, MatrixView<T> out) {
  KALDI_FOR_EACH(
      stream, out.rows, out.cols / kWidth, (int32 r, int32 c) {
        auto sum = Pack<kWidth>::Filled(0);
        for (int32 i = starts[c]; i < starts[c + 1]; ++i)
          sum.AddScaled(1, Pack<kWidth>::Load(&in(r, runs[i] * kWidth)));
        sum.Store(&out(r, c * kWidth));
      });
}

// `matrix`, as a view of the type of `model`.
template <typename T>
MatrixView<T> Like(MatrixView<T> /*model*/, const AnyMatrix &matrix) {
  return matrix.As<T>();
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

void SumShiftedTerms(const Stream &stream, AnyMatrix terms,
                     const int32 *term_steps, int32 step_rows, AnyMatrix sums) {
  const bool wide = ShiftsWidePacks(terms, sums);
  terms.Visit([&](auto from) {
    const auto to = Like(from, sums);
    wide ? SumShifted<4>(stream, from, term_steps, step_rows, to)
         : SumShifted<1>(stream, from, term_steps, step_rows, to);
  });
}

void SpreadShiftedTerms(const Stream &stream, AnyMatrix sums,
                        const int32 *sum_steps, int32 step_rows,
                        AnyMatrix terms) {
  const bool wide = ShiftsWidePacks(terms, sums);
  sums.Visit([&](auto from) {
    const auto to = Like(from, terms);
    wide ? SpreadShifted<4>(stream, from, sum_steps, step_rows, to)
         : SpreadShifted<1>(stream, from, sum_steps, step_rows, to);
  });
}

void GatherColumns(const Stream &stream, AnyMatrix in, const int32 *columns,
                   AnyMatrix out, bool in_runs) {
  in.Visit([&](auto from) {
    const auto to = Like(from, out);
    in_runs ? GatherRuns<kColumnsInARun>(stream, from, columns, to)
            : GatherRuns<1>(stream, from, columns, to);
  });
}

void SumColumnGroups(const Stream &stream, AnyMatrix in, const int32 *starts,
                     const int32 *columns, AnyMatrix out, bool in_runs) {
  in.Visit([&](auto from) {
    const auto to = Like(from, out);
    in_runs ? SumRuns<kColumnsInARun>(stream, from, starts, columns, to)
            : SumRuns<1>(stream, from, starts, columns, to);
  });
}

}  // namespace cortado
}  // namespace kaldi
