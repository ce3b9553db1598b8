// The kernels of attention over a window of frames. Columns are as in
// nnet3/nnet-attention-component.h, and rows are in steps as in gather.h.

#pragma once

#include "device/stream.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

struct Attention {
  int32 heads, key_dim, value_dim;
  int32 window, own_place;  // the latter is where the query's frame lies in it
  float key_scale;
  int32 step_rows = 0;
  // For each output step and place, the input step; and the reverse. -1 is
  // none.
  const int32 *input_steps = nullptr, *output_steps = nullptr;
};

// `weights` and `scratch` have a window of columns for each head.
void AttentionForward(const Stream &stream, const Attention &attention,
                      MatrixView<const float> input, MatrixView<float> scratch,
                      MatrixView<float> weights, MatrixView<float> output);
// `scratch` has twice the rows of `weights`. Overwrites `input_deriv`.
void AttentionBackward(const Stream &stream, const Attention &attention,
                       MatrixView<const float> input,
                       MatrixView<const float> weights,
                       MatrixView<const float> output_deriv,
                       MatrixView<float> scratch,
                       MatrixView<float> input_deriv);

// `stats` has a row for each head: the sums of its weights and of their
// entropy, and the count. `scratch` has a column for each element of that.
void AddAttentionStats(const Stream &stream, MatrixView<const float> weights,
                       MatrixView<float> scratch, MatrixView<double> stats);

}  // namespace cortado
}  // namespace kaldi
