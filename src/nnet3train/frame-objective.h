// The objectives of frame-level training.

#pragma once

#include "base/span.h"
#include "device/stream.h"
#include "matrix/matrix-view.h"
#include "nnet3/nnet-nnet.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct TargetElement {
  int32 column;
  float value;
};

// Row r has elements[row_starts[r]] up to elements[row_starts[r + 1]], in
// distinct columns, and zeros elsewhere.
struct SparseTargets {
  const int32 *row_starts;
  const TargetElement *elements;
};

struct FrameScore {
  float objective;
  int32 best_column;  // of the output; the first of equals
};

// kLinear is the dot product of output and target, and kQuadratic minus half
// their squared distance. Overwrites `deriv`, unless it is empty, and one score
// for each row. All is in the stream's memory.
void ScoreFrames(const Stream &stream, ObjectiveType type,
                 MatrixView<const float> output, SparseTargets targets,
                 MatrixView<float> deriv, FrameScore *scores);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
