#include "cudamatrix/derivative-limits.h"

#include "cudamatrix/elementwise.h"
#include "cudamatrix/kernel-warp.h"

namespace kaldi {
inline namespace cortado {

namespace {

// What a repair keeps in each row of scratch, and then in the first.
enum RepairTerms { kDerivNorm, kExcessNorm, kOverlap, kPull, kRescaling };

KALDI_HD inline float Clamped(float value, float limit) {
  return value > limit ? limit : value < -limit ? -limit : value;
}

// One warp for all rows.
void PlanRepair(const Stream &stream, const ClippingRepair &repair,
                double *counts, MatrixView<float> terms) {
  KALDI_FOR_EACH_WARP(
      stream, 1, (Warp warp) {
        double size = 0, excess_size = 0, new_size = 0;
        for (int32 r = warp.lane; r < terms.rows; r += Warp::kSize) {
          size += terms(r, kDerivNorm);
          excess_size += terms(r, kExcessNorm);
        }
        size = warp.Sum(size);
        excess_size = warp.Sum(excess_size);
        const double proportion =
            counts[kRowsClipped] / fmax(counts[kRowsLimited], 1.0);
        const bool repairs = proportion > repair.least_proportion;
        const double pull = repairs && excess_size > 0
                                ? repair.scale * proportion * size / excess_size
                                : 0;
        for (int32 r = warp.lane; r < terms.rows; r += Warp::kSize) {
          const double norm = terms(r, kDerivNorm),
                       pulled = pull * terms(r, kExcessNorm);
          new_size += sqrt(fmax(
              norm * norm - 2 * pull * terms(r, kOverlap) + pulled * pulled,
              0.0));
        }
        new_size = warp.Sum(new_size);
        if (warp.lane != 0) return;
        terms(0, kPull) = static_cast<float>(pull);
        terms(0, kRescaling) =
            new_size > 0 ? static_cast<float>(size / new_size) : 1;
        if (repairs) counts[kLimitRepairs] += 1;
      });
}

}  // namespace

// A warp for each row.
void LimitDerivatives(const Stream &stream, const DerivativeLimits &limits,
                      const int32 *times, int32 step_rows,
                      MatrixView<const float> from, MatrixView<float> scratch,
                      MatrixView<float> to) {
  KALDI_FOR_EACH_WARP(
      stream, from.rows, (Warp warp) {
        const int32 r = warp.item,
                    shifted = times[r / step_rows] - r % step_rows;
        float squares = 0;
        for (int32 c = warp.lane; c < from.cols; c += Warp::kSize)
          squares += from(r, c) * from(r, c);
        const float norm = limits.scale * sqrtf(warp.Sum(squares)),
                    most = limits.clipping_threshold;
        const bool at_boundary =
            DivideRoundingDown(shifted, limits.zeroing_interval) !=
            DivideRoundingDown(shifted - limits.recurrence_interval,
                               limits.zeroing_interval);
        const bool is_dropped = at_boundary && limits.zeroing_threshold > 0 &&
                                norm > limits.zeroing_threshold;
        const bool is_clipped =
            !limits.clips_elements && most > 0 && norm > most;
        const float factor =
            is_dropped ? 0 : limits.scale * (is_clipped ? most / norm : 1);
        for (int32 c = warp.lane; c < from.cols; c += Warp::kSize)
          to(r, c) = limits.clips_elements ? Clamped(factor * from(r, c), most)
                                           : factor * from(r, c);
        if (warp.lane != 0) return;
        const bool events[kNumLimitCounts] = {!limits.clips_elements,
                                              is_clipped,
                                              at_boundary,
                                              is_dropped,
                                              r == 0,
                                              false};
        for (int32 i = 0; i < kNumLimitCounts; ++i)
          scratch(r, i) = events[i] ? 1.0f : 0.0f;
      });
  AddColumnTotals(stream, scratch, limits.counts);
}

// A warp for each row, and then a work item for each element.
void RepairClipped(const Stream &stream, const ClippingRepair &repair,
                   double *counts, MatrixView<const float> values,
                   MatrixView<float> scratch, MatrixView<float> deriv) {
  KALDI_FOR_EACH_WARP(
      stream, deriv.rows, (Warp warp) {
        const int32 r = warp.item;
        float squares = 0, excess_squares = 0, overlap = 0;
        for (int32 c = warp.lane; c < deriv.cols; c += Warp::kSize) {
          const float excess =
              values(r, c) - Clamped(values(r, c), repair.target);
          squares += deriv(r, c) * deriv(r, c);
          excess_squares += excess * excess;
          overlap += deriv(r, c) * excess;
        }
        squares = warp.Sum(squares);
        excess_squares = warp.Sum(excess_squares);
        overlap = warp.Sum(overlap);
        if (warp.lane != 0) return;
        scratch(r, kDerivNorm) = sqrtf(squares);
        scratch(r, kExcessNorm) = sqrtf(excess_squares);
        scratch(r, kOverlap) = overlap;
      });
  PlanRepair(stream, repair, counts, scratch);
  KALDI_FOR_EACH(
      stream, deriv.rows, deriv.cols, (int32 r, int32 c) {
        const float excess =
            values(r, c) - Clamped(values(r, c), repair.target);
        deriv(r, c) =
            scratch(0, kRescaling) * (deriv(r, c) - scratch(0, kPull) * excess);
      });
}

}  // namespace cortado
}  // namespace kaldi
