// Functions of a whole row, and their derivatives.

#pragma once

#include "device/stream.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

struct RowFunction {
  enum Kind { kSoftmax, kLogSoftmax, kNormalize } kind;
  // kNormalize scales a row to this root mean square. If the output has one
  // more column than the input, that receives the log of the original one.
  float target_rms = 1;

  // Whether the derivative reads the input; if not, it reads the output.
  bool BackwardReadsInput() const { return kind == kNormalize; }
};

void RowFunctionForward(const Stream &stream, RowFunction function,
                        MatrixView<const float> input,
                        MatrixView<float> output);
// `kept` is the input or the output, as BackwardReadsInput() says.
void RowFunctionBackward(const Stream &stream, RowFunction function,
                         MatrixView<const float> kept,
                         MatrixView<const float> output_deriv,
                         MatrixView<float> input_deriv);

}  // namespace cortado
}  // namespace kaldi
