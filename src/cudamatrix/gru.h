// The kernels of gated recurrent units. Columns are as in
// nnet3/nnet-gru-component.h.

#pragma once

#include "device/stream.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

// Rows of the statistics.
enum GruStats {
  kGruValueSum,
  kGruSlopeSum,
  kGruRepairs,
  kGruCount,
  kNumGruStats
};

struct GruCells {
  int32 dim;
  int32 reset_dim;  // 0 without a reset gate
  MatrixView<double> stats;
  float least_slope;   // below this average, a cell is repaired
  float repair_scale;  // by pulling the input of its tanh towards zero
};

// What the feedback's weights multiply: the input's last columns, times the
// reset gate if there is one.
void GruStateForward(const Stream &stream, const GruCells &cells,
                     MatrixView<const float> input, MatrixView<float> state);
void GruStateBackward(const Stream &stream, const GruCells &cells,
                      MatrixView<const float> input,
                      MatrixView<const float> state_deriv,
                      MatrixView<float> input_deriv);

void GruForward(const Stream &stream, const GruCells &cells,
                MatrixView<const float> input, MatrixView<const float> feedback,
                MatrixView<float> output);
// Overwrites both derivatives, and adds to the statistics. `scratch` has a
// column for each element of those.
void GruBackward(const Stream &stream, const GruCells &cells,
                 MatrixView<const float> input, MatrixView<const float> output,
                 MatrixView<const float> output_deriv,
                 MatrixView<float> scratch, MatrixView<float> feedback_deriv,
                 MatrixView<float> input_deriv);

}  // namespace cortado
}  // namespace kaldi
