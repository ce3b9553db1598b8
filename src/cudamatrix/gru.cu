// One work item for each row and cell, or for each element written.
#include "cudamatrix/gru.h"

#include <cmath>

#include "cudamatrix/elementwise.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

void GruStateForward(const Stream &stream, const GruCells &cells,
                     MatrixView<const float> input, MatrixView<float> state) {
  KALDI_FOR_EACH(
      stream, state.rows, state.cols, (int32 r, int32 c) {
        state(r, c) = input(r, input.cols - state.cols + c) *
                      (cells.reset_dim > 0 ? input(r, cells.dim + c) : 1);
      });
}

void GruStateBackward(const Stream &stream, const GruCells &cells,
                      MatrixView<const float> input,
                      MatrixView<const float> state_deriv,
                      MatrixView<float> input_deriv) {
  const int32 gate = cells.dim, state = input.cols - state_deriv.cols;
  KALDI_FOR_EACH(
      stream, input.rows, input.cols, (int32 r, int32 c) {
        float deriv = 0;
        if (c >= state)
          deriv = state_deriv(r, c - state) *
                  (cells.reset_dim > 0 ? input(r, gate + c - state) : 1);
        else if (c >= gate && c < gate + cells.reset_dim)
          deriv = state_deriv(r, c - gate) * input(r, state + c - gate);
        input_deriv(r, c) = deriv;
      });
}

void GruForward(const Stream &stream, const GruCells &cells,
                MatrixView<const float> input, MatrixView<const float> feedback,
                MatrixView<float> output) {
  const int32 dim = cells.dim, share = dim + cells.reset_dim,
              earlier = share + dim;
  KALDI_FOR_EACH(
      stream, input.rows, dim, (int32 r, int32 c) {
        const float h = tanhf(input(r, share + c) + feedback(r, c));
        output(r, c) = h;
        output(r, dim + c) = h + input(r, c) * (input(r, earlier + c) - h);
      });
}

void GruBackward(const Stream &stream, const GruCells &cells,
                 MatrixView<const float> input, MatrixView<const float> output,
                 MatrixView<const float> output_deriv,
                 MatrixView<float> scratch, MatrixView<float> feedback_deriv,
                 MatrixView<float> input_deriv) {
  const int32 dim = cells.dim, share = dim + cells.reset_dim,
              earlier = share + dim;
  KALDI_FOR_EACH(
      stream, input.rows, dim, (int32 r, int32 c) {
        const float z = input(r, c), h = output(r, c), slope = 1 - h * h,
                    of_memory = output_deriv(r, dim + c);
        const bool repairs = cells.stats(kGruSlopeSum, c) <
                             cells.least_slope * cells.stats(kGruCount, c);
        const float of_sum =
            (output_deriv(r, c) + (1 - z) * of_memory) * slope -
            (repairs ? cells.repair_scale * h : 0);
        feedback_deriv(r, c) = of_sum;
        input_deriv(r, c) = of_memory * (input(r, earlier + c) - h);
        input_deriv(r, share + c) = of_sum;
        input_deriv(r, earlier + c) = of_memory * z;
        // The reset gate and the projection act only through the feedback.
        if (c < cells.reset_dim) input_deriv(r, dim + c) = 0;
        if (earlier + dim + c < input.cols)
          input_deriv(r, earlier + dim + c) = 0;
        scratch(r, kGruValueSum * dim + c) = h;
        scratch(r, kGruSlopeSum * dim + c) = slope;
        scratch(r, kGruRepairs * dim + c) = repairs ? 1.0f : 0.0f;
        scratch(r, kGruCount * dim + c) = 1;
      });
  AddColumnTotals(stream, scratch, cells.stats.data);
}

}  // namespace cortado
}  // namespace kaldi
