// A whole layer of a trained network as one kernel, on tensor cores:
//
//   output = scale * f(splice(input) * weights' + bias) + offset
//            + bypass_scale * bypass
//
// Inputs and weights are halves, and all arithmetic is in float. The splice is
// never stored: each step of the output reads its terms where they lie. Every
// row is summed in one fixed order, so it depends on no other row, nor on how
// many there are.

#pragma once

#include "cudamatrix/half.h"
#include "device/stream.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

// One step's rows of halves in an arena. Both count packs of 16 bytes.
struct HalfBlock {
  int32 offset;  // negative for zeros
  int32 stride;
};

struct HalfLayer {
  const void *arena = nullptr;
  int32 num_steps = 0, step_rows = 0;
  // For each step, `num_terms` blocks of `term_dim` columns, which is a
  // multiple of kHalvesInAPack.
  const HalfBlock *terms = nullptr;
  int32 num_terms = 0, term_dim = 0;
  // A row for each output, with the terms side by side. Rows are whole packs.
  MatrixView<const Half> weights;

  // The vectors are aligned to 16 bytes, and any may be null.
  const float *bias = nullptr;
  bool rectifies = false;
  const float *scale = nullptr, *offset = nullptr;  // both or neither
  const HalfBlock *bypass = nullptr;                // one for each step
  float bypass_scale = 0;

  // Exactly one is set, with no padding. With the second, or with a bypass, the
  // outputs are a multiple of kHalvesInAPack.
  float *float_output = nullptr;
  Half *half_output = nullptr;
};

// Whether the selected GPU, and the code built for it, can run the layer.
// Capability 8.0 is the first.
bool GpuRunsHalfLayers();

void RunHalfLayer(const Stream &stream, const HalfLayer &layer);

// Columns of `to` beyond those of `from` become zeros.
void ConvertToHalves(const Stream &stream, MatrixView<const float> from,
                     MatrixView<Half> to);

}  // namespace cortado
}  // namespace kaldi
