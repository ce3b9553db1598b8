// One work item for each element written.
#include "cudamatrix/elementwise.h"

#include "cudamatrix/kernel-warp.h"

namespace kaldi {
inline namespace cortado {

void MapColumns(const Stream &stream, const float *scales, const float *offsets,
                MatrixView<const float> input, MatrixView<float> output) {
  KALDI_FOR_EACH(
      stream, input.rows, input.cols, (int32 r, int32 c) {
        output(r, c) =
            input(r, c) * (scales ? scales[c] : 1) + (offsets ? offsets[c] : 0);
      });
}

void MultiplyElements(const Stream &stream, MatrixView<const float> a,
                      MatrixView<const float> b, MatrixView<float> product) {
  KALDI_FOR_EACH(
      stream, a.rows, a.cols,
      (int32 r, int32 c) { product(r, c) = a(r, c) * b(r, c); });
}

void MultiplyBlocks(const Stream &stream, MatrixView<const float> input,
                    MatrixView<float> output) {
  KALDI_FOR_EACH(
      stream, output.rows, output.cols, (int32 r, int32 c) {
        float product = 1;
        for (int32 i = c; i < input.cols; i += output.cols)
          product *= input(r, i);
        output(r, c) = product;
      });
}

void MultiplyBlocksBackward(const Stream &stream, MatrixView<const float> input,
                            MatrixView<const float> output_deriv,
                            MatrixView<float> input_deriv) {
  const int32 dim = output_deriv.cols;
  KALDI_FOR_EACH(
      stream, input.rows, input.cols, (int32 r, int32 c) {
        float product = output_deriv(r, c % dim);
        for (int32 i = c % dim; i < input.cols; i += dim)
          if (i != c) product *= input(r, i);
        input_deriv(r, c) = product;
      });
}

void SumBlocks(const Stream &stream, float scale, MatrixView<const float> input,
               MatrixView<float> output) {
  KALDI_FOR_EACH(
      stream, output.rows, output.cols, (int32 r, int32 c) {
        float sum = 0;
        for (int32 i = c; i < input.cols; i += output.cols) sum += input(r, i);
        output(r, c) = scale * sum;
      });
}

void RepeatBlock(const Stream &stream, float scale,
                 MatrixView<const float> block, MatrixView<float> copies) {
  KALDI_FOR_EACH(
      stream, copies.rows, copies.cols,
      (int32 r, int32 c) { copies(r, c) = scale * block(r, c % block.cols); });
}

// A warp for each column.
void AddColumnTotals(const Stream &stream, MatrixView<const float> terms,
                     double *totals) {
  KALDI_FOR_EACH_WARP(
      stream, terms.cols, (Warp warp) {
        double sum = 0;
        for (int32 r = warp.lane; r < terms.rows; r += Warp::kSize)
          sum += terms(r, warp.item);
        sum = warp.Sum(sum);
        if (warp.lane == 0) totals[warp.item] += sum;
      });
}

}  // namespace cortado
}  // namespace kaldi
