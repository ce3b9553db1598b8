#include "matrix/few-rows-product.h"

#include <algorithm>

#include "base/wide-floats.h"

namespace kaldi {
inline namespace cortado {

namespace {

// A tile's 12 sums, 3 rows of `a` and one of `b` fill AVX's 16 registers.
constexpr int kTileRows = 3, kTileCols = 4;
// So much of every row of `a` stays in the first cache.
constexpr int32 kMostDepth = 384;

using FourFloats = float __attribute__((vector_size(4 * sizeof(float))));

// The sum of each of four vectors.
__attribute__((always_inline)) inline FourFloats SumsOf(
    const WideFloats *wide) {
  FourFloats v[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i)
    v[i] = FourFloats{wide[i][0], wide[i][1], wide[i][2], wide[i][3]} +
           FourFloats{wide[i][4], wide[i][5], wide[i][6], wide[i][7]};
  const FourFloats low = FourFloats{v[0][0], v[1][0], v[0][1], v[1][1]} +
                         FourFloats{v[0][2], v[1][2], v[0][3], v[1][3]};
  const FourFloats high = FourFloats{v[2][0], v[3][0], v[2][1], v[3][1]} +
                          FourFloats{v[2][2], v[3][2], v[2][3], v[3][3]};
  return FourFloats{low[0], low[1], high[0], high[1]} +
         FourFloats{low[2], low[3], high[2], high[3]};
}

// Adds to the tile `c` the dot products of the rows of `a` with the kTileCols
// rows `b`, and meanwhile fetches the row `coming` into the cache.
template <int kRows>
__attribute__((always_inline)) inline void AddTile(float alpha,
                                                   MatrixView<const float> a,
                                                   const float *const *b,
                                                   const float *coming,
                                                   MatrixView<float> c) {
  WideFloats sums[kRows][kTileCols] = {};
  int32 k = 0;
  for (; k + kWidth <= a.cols; k += kWidth) {
    __builtin_prefetch(coming + k);
    WideFloats x[kRows];
#pragma GCC unroll 4
    for (int i = 0; i < kRows; ++i) LoadWide(a.RowData(i) + k, &x[i]);
#pragma GCC unroll 4
    for (int j = 0; j < kTileCols; ++j) {
      WideFloats y;
      LoadWide(b[j] + k, &y);
#pragma GCC unroll 4
      for (int i = 0; i < kRows; ++i) sums[i][j] += x[i] * y;
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < kRows; ++i) {
    FourFloats dots = SumsOf(sums[i]);
    for (int32 rest = k; rest < a.cols; ++rest)
      dots += a(i, rest) *
              FourFloats{b[0][rest], b[1][rest], b[2][rest], b[3][rest]};
    for (int32 j = 0; j < c.cols; ++j) c(i, j) += alpha * dots[j];
  }
}

KALDI_ALSO_FOR_AVX void AddProduct(float alpha, MatrixView<const float> a,
                                   MatrixView<const float> b,
                                   MatrixView<float> c) {
  const auto row_of_b = [&](int32 row) {
    return b.RowData(std::min(row, b.rows - 1));
  };
  for (int32 col = 0; col < c.cols; col += kTileCols) {
    const float *const rows[kTileCols] = {row_of_b(col), row_of_b(col + 1),
                                          row_of_b(col + 2), row_of_b(col + 3)};
    const MatrixView<float> strip =
        c.ColRange(col, std::min(kTileCols, c.cols - col));
    for (int32 row = 0; row < a.rows; row += kTileRows) {
      const int32 count = std::min(kTileRows, a.rows - row);
      const MatrixView<const float> x = a.RowRange(row, count);
      const MatrixView<float> tile = strip.RowRange(row, count);
      const float *coming =
          row_of_b(col + kTileCols + std::min(row / kTileRows, kTileCols - 1));
      if (count == 3) {
        AddTile<3>(alpha, x, rows, coming, tile);
      } else if (count == 2) {
        AddTile<2>(alpha, x, rows, coming, tile);
      } else {
        AddTile<1>(alpha, x, rows, coming, tile);
      }
    }
  }
}

}  // namespace

bool PrefersFewRowsProduct([[maybe_unused]] int32 num_rows) {
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
  constexpr int32 kMostRows = 32;
  return num_rows <= kMostRows && __builtin_cpu_supports("fma");
#else
  return false;
#endif
}

void FewRowsProduct(float alpha, MatrixView<const float> a,
                    MatrixView<const float> b, float beta,
                    MatrixView<float> c) {
  for (int32 r = 0; r < c.rows && beta != 1; ++r)
    for (float &value : c.Row(r)) value = beta == 0 ? 0 : beta * value;
  const int32 depth = RoundUpToMultiple(
      DivideRoundingUp(a.cols,
                       std::max(1, DivideRoundingUp(a.cols, kMostDepth))),
      kWidth);
  for (int32 first = 0; first < a.cols; first += depth) {
    const int32 count = std::min(depth, a.cols - first);
    AddProduct(alpha, a.ColRange(first, count), b.ColRange(first, count), c);
  }
}

}  // namespace cortado
}  // namespace kaldi
