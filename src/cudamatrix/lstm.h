// The kernels of LSTM layers. Columns are as in
// nnet3/nnet-recurrent-component.h.

#pragma once

#include "device/stream.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

constexpr int32 kNumLstmFunctions = 5;
// Rows of the statistics; each of the first three has one for each function.
enum LstmStats {
  kLstmValueSums = 0,
  kLstmSlopeSums = 5,
  kLstmRepairs = 10,
  kLstmCount = 15,
  kNumLstmStats
};

struct LstmCells {
  MatrixView<const float> peepholes;
  MatrixView<double> stats;
  float least_slopes[kNumLstmFunctions];  // below these averages, a function is
                                          // repaired
  float repair_scales[kNumLstmFunctions];  // by pulling its input towards zero
};

void LstmForward(const Stream &stream, const LstmCells &cells,
                 MatrixView<const float> input, MatrixView<float> output);
// Overwrites `input_deriv`.
void LstmBackward(const Stream &stream, const LstmCells &cells,
                  MatrixView<const float> input,
                  MatrixView<const float> output_deriv,
                  MatrixView<float> input_deriv);

// For a matrix with a column for each cell.
int32 LstmScratchRows(int32 input_rows);
// Overwrites the peepholes' `gradient`, and adds to the statistics.
void LstmGradient(const Stream &stream, const LstmCells &cells,
                  MatrixView<const float> input,
                  MatrixView<const float> output_deriv,
                  MatrixView<float> scratch, MatrixView<float> gradient);

// Zero with probability `proportion` and otherwise one, or with `continuous`
// uniform in 1 +- 2 * proportion. Of two or three columns, the first two are
// not zero together unless they must be.
void DrawGateMask(const Stream &stream, float proportion, bool continuous,
                  const uint64 *seed, uint64 salt, MatrixView<float> mask);

}  // namespace cortado
}  // namespace kaldi
