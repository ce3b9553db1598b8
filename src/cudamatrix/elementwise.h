// Kernels in which no column affects another.

#pragma once

#include "device/stream.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

// output = input * scales + offsets, by column. Either may be null.
void MapColumns(const Stream &stream, const float *scales, const float *offsets,
                MatrixView<const float> input, MatrixView<float> output);
void MultiplyElements(const Stream &stream, MatrixView<const float> a,
                      MatrixView<const float> b, MatrixView<float> product);

// The input is blocks as wide as the output.
void MultiplyBlocks(const Stream &stream, MatrixView<const float> input,
                    MatrixView<float> output);
void MultiplyBlocksBackward(const Stream &stream, MatrixView<const float> input,
                            MatrixView<const float> output_deriv,
                            MatrixView<float> input_deriv);
void SumBlocks(const Stream &stream, float scale, MatrixView<const float> input,
               MatrixView<float> output);
// The transpose of that.
void RepeatBlock(const Stream &stream, float scale,
                 MatrixView<const float> block, MatrixView<float> copies);

// Adds each column's sum to its element of `totals`.
void AddColumnTotals(const Stream &stream, MatrixView<const float> terms,
                     double *totals);

}  // namespace cortado
}  // namespace kaldi
