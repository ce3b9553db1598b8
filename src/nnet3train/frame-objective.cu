#include "nnet3train/frame-objective.h"

#include <cfloat>

#include "cudamatrix/kernel-warp.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// One warp per row: a pass over all columns as if the target were zero, then
// one over the target's elements.
void ScoreFrames(const Stream &stream, ObjectiveType type,
                 MatrixView<const float> output, SparseTargets targets,
                 MatrixView<float> deriv, FrameScore *scores) {
  const float curvature = type == kQuadratic ? 1 : 0;
  KALDI_FOR_EACH_WARP(
      stream, output.rows, (Warp warp) {
        const float *values = output.RowData(warp.item);
        double objective = 0;
        float best = -FLT_MAX;
        int32 best_column = 0;
        for (int32 c = warp.lane; c < output.cols; c += Warp::kSize) {
          const double value = values[c];
          if (curvature != 0) objective -= 0.5 * value * value;
          if (!deriv.Empty())
            deriv(warp.item, c) = curvature != 0 ? -values[c] : 0.0f;
          if (values[c] > best) {
            best = values[c];
            best_column = c;
          }
        }
        warp.Sync();
        for (int32 i = targets.row_starts[warp.item] + warp.lane;
             i < targets.row_starts[warp.item + 1]; i += Warp::kSize) {
          const TargetElement target = targets.elements[i];
          objective += target.value *
                       (values[target.column] - 0.5 * curvature * target.value);
          if (!deriv.Empty()) deriv(warp.item, target.column) += target.value;
        }
        objective = warp.Sum(objective);
        // Columns are below kMaxDim, so floats hold them exactly.
        const float first_best =
            -warp.Max(best == warp.Max(best) ? -static_cast<float>(best_column)
                                             : -FLT_MAX);
        if (warp.lane == 0)
          scores[warp.item] = {static_cast<float>(objective),
                               static_cast<int32>(first_best)};
      });
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
