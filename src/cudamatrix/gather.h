// Kernels that move rows and columns. Matrices are time-major: a "step" is the
// `step_rows` consecutive rows that hold one time for every sequence. Where a
// function takes two of AnyMatrix, they have the same elements, and it writes
// the last.

#pragma once

#include "cudamatrix/any-matrix.h"
#include "device/stream.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

// `step_rows` rows, `offset` elements into an arena.
struct GatherSource {
  int64 offset;
  int32 stride;
  float scale;
  Element element = Element::kFloat;
};

// A block of `step_rows` by `cols` that becomes `constant` plus its scaled
// sources. To accumulate, a tile lists itself as a source.
struct GatherTile {
  int64 offset;
  int32 stride;
  int32 cols;
  float constant;
  int32 first_source;
  int32 num_sources;
  int32 wide;  // nonzero if all its blocks are made of aligned groups of four
  Element element = Element::kFloat;
};

// Tiles must not overlap. `max_cols` is the widest tile's. The second also
// takes blocks of other elements than floats.
void GatherTiles(const Stream &stream, Span<const GatherTile> tiles,
                 const GatherSource *sources, int32 step_rows, int32 max_cols,
                 float *arena);
void GatherMixedTiles(const Stream &stream, Span<const GatherTile> tiles,
                      const GatherSource *sources, int32 step_rows,
                      int32 max_cols, float *arena);

// Column c * K + k of `terms` holds term k of column c of `sums`, where K is
// the ratio of their widths. `term_steps[step * K + k]` is the step of `terms`
// at which a step of `sums` finds it, or -1 if there is none.
void SumShiftedTerms(const Stream &stream, AnyMatrix terms,
                     const int32 *term_steps, int32 step_rows, AnyMatrix sums);
// The transpose of that. `sum_steps[step * K + k]` is the step of `sums` that a
// step of `terms` goes into, or -1.
void SpreadShiftedTerms(const Stream &stream, AnyMatrix sums,
                        const int32 *sum_steps, int32 step_rows,
                        AnyMatrix terms);

constexpr int32 kZeroColumn = -1;
constexpr int32 kOneColumn = -2;
// In these two, the columns of both matrices may move in aligned runs of 8,
// which is much faster. The tables then count runs, and kOneColumn is a one and
// seven zeros.
constexpr int32 kColumnsInARun = 8;

// out(r, c) = in(r, columns[c]), or one of the constants above.
void GatherColumns(const Stream &stream, AnyMatrix in, const int32 *columns,
                   AnyMatrix out, bool in_runs = false);

// out(r, c) = the sum of in(r, columns[i]) for starts[c] <= i < starts[c + 1].
void SumColumnGroups(const Stream &stream, AnyMatrix in, const int32 *starts,
                     const int32 *columns, AnyMatrix out, bool in_runs = false);

}  // namespace cortado
}  // namespace kaldi
