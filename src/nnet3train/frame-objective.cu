#include "nnet3train/frame-objective.h"

#include <cfloat>

#include "cudamatrix/kernel-team.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// One team per row: a pass over all columns as if the target were zero, then
// one over the target's elements.
void ScoreFrames(const Stream &stream, ObjectiveType type,
                 MatrixView<const float> output, SparseTargets targets,
                 MatrixView<float> deriv, FrameScore *scores) {
  const float curvature = type == kQuadratic ? 1 : 0;
  KALDI_FOR_EACH_TEAM(
      stream, output.rows, (Team team) {
        const float *values = output.RowData(team.item);
        double objective = 0;
        float best = -FLT_MAX;
        int32 best_column = 0;
        for (int32 c = team.lane; c < output.cols; c += Team::kSize) {
          const double value = values[c];
          if (curvature != 0) objective -= 0.5 * value * value;
          if (!deriv.Empty())
            deriv(team.item, c) = curvature != 0 ? -values[c] : 0.0f;
          if (values[c] > best) {
            best = values[c];
            best_column = c;
          }
        }
        team.Sync();
        for (int32 i = targets.row_starts[team.item] + team.lane;
             i < targets.row_starts[team.item + 1]; i += Team::kSize) {
          const TargetElement target = targets.elements[i];
          objective += target.value *
                       (values[target.column] - 0.5 * curvature * target.value);
          if (!deriv.Empty()) deriv(team.item, target.column) += target.value;
        }
        objective = team.Sum(objective);
        // Columns are below kMaxDim, so floats hold them exactly.
        const float first_best =
            -team.Max(best == team.Max(best) ? -static_cast<float>(best_column)
                                             : -FLT_MAX);
        if (team.lane == 0)
          scores[team.item] = {static_cast<float>(objective),
                               static_cast<int32>(first_best)};
      });
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
