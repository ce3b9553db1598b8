#include "cudamatrix/parameter-update.h"

#include <cfloat>

#include "cudamatrix/device-matrix.h"
#include "cudamatrix/kernel-pack.h"
#include "cudamatrix/kernel-warp.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr const char *kOwner = "parameter update";

std::vector<int32> GroupOfEachPage(const std::vector<ParameterGroup> &groups) {
  std::vector<int32> group_of_page;
  for (size_t g = 0; g < groups.size(); ++g) {
    KALDI_ASSERT(groups[g].first_page ==
                 static_cast<int32>(group_of_page.size()));
    group_of_page.insert(group_of_page.end(), groups[g].num_pages,
                         static_cast<int32>(g));
  }
  return group_of_page;
}

// A single warp turns the groups' squared norms into the factors to apply.
void ChooseFactors(const Stream &stream, const UpdateStep &step,
                   Span<const ParameterGroup> groups, const float *squares,
                   float *factors, int32 *limit_counts, float *norm) {
  const auto num_groups = static_cast<int32>(groups.size);
  KALDI_FOR_EACH_WARP(
      stream, 1, (Warp warp) {
        float total = 0;
        for (int32 g = warp.lane; g < num_groups; g += Warp::kSize) {
          const float size = sqrtf(squares[g]) * fabsf(step.change_scale),
                      limit = groups[g].max_change * step.limit_scale;
          const bool limited = limit > 0 && size > limit;
          factors[g] = limited ? limit / size : 1.0f;
          limit_counts[g] += limited ? 1 : 0;
          total += factors[g] * factors[g] * size * size;
        }
        const float size = sqrtf(warp.Sum(total)),
                    limit = step.max_change * step.limit_scale;
        const bool limited = limit > 0 && size > limit;
        for (int32 g = warp.lane; g < num_groups; g += Warp::kSize)
          factors[g] *= step.change_scale * (limited ? limit / size : 1.0f);
        if (warp.lane != 0) return;
        limit_counts[num_groups] += limited ? 1 : 0;
        *norm = size;
      });
}

// With P = M M', turns `correction` into -4 * speed * (P / scale^2 - I). The
// speed drops when P is far from a multiple of I, where the iteration could
// diverge. One warp per row.
void PlanCorrection(const Stream &stream, float scale,
                    MatrixView<const float> product, float *row_squares,
                    MatrixView<float> correction) {
  const int32 dim = product.rows;
  KALDI_FOR_EACH_WARP(
      stream, dim, (Warp warp) {
        float sum = 0;
        for (int32 c = warp.lane; c < dim; c += Warp::kSize)
          sum += product(warp.item, c) * product(warp.item, c);
        sum = warp.Sum(sum);
        if (warp.lane == 0) row_squares[warp.item] = sum;
      });
  KALDI_FOR_EACH_WARP(
      stream, dim, (Warp warp) {
        float speed = 0.125f, target = scale * scale;
        if (scale < 0) {
          float trace = 0;
          for (int32 c = warp.lane; c < dim; c += Warp::kSize)
            trace += product(c, c);
          trace = warp.Sum(trace);
          target =
              trace > 0
                  ? static_cast<float>(warp.SumOf(row_squares, dim)) / trace
                  : 1.0f;
          const float unevenness = target * static_cast<float>(dim) / trace;
          speed *= unevenness > 1.1f ? 0.25f : unevenness > 1.02f ? 0.5f : 1.0f;
        }
        for (int32 c = warp.lane; c < dim; c += Warp::kSize)
          correction(warp.item, c) =
              -4.0f * speed *
              (product(warp.item, c) / target - (c == warp.item ? 1.0f : 0.0f));
      });
}

}  // namespace

ParameterUpdater::ParameterUpdater(const Stream &stream,
                                   const std::vector<ParameterGroup> &groups)
    : stream_(stream),
      groups_(stream, Span<const ParameterGroup>(groups), kOwner),
      group_of_page_(stream, Span<const int32>(GroupOfEachPage(groups)),
                     kOwner),
      limit_counts_(stream, groups.size() + 1, kOwner),
      page_squares_(stream, group_of_page_.Size(), kOwner),
      group_squares_(stream, groups.size(), kOwner),
      group_factors_(stream, groups.size(), kOwner) {
  limit_counts_.SetZero();
}

void ParameterUpdater::Apply(const UpdateStep &step, float *weights,
                             float *change, float *norm) const {
  const auto num_pages = static_cast<int32>(group_of_page_.Size());
  const MatrixView<float> weight_pages(weights, num_pages, kParameterPage),
      change_pages(change, num_pages, kParameterPage);
  const ParameterGroup *groups = groups_.Data();
  const int32 *group_of_page = group_of_page_.Data();
  float *page_squares = page_squares_.Data(),
        *group_squares = group_squares_.Data(),
        *factors = group_factors_.Data();

  // The decayed change is recomputed below, which costs less than storing it.
  KALDI_FOR_EACH_WARP(
      stream_, num_pages, (Warp warp) {
        const float decay =
            step.decay_scale * groups[group_of_page[warp.item]].decay;
        auto sums = Pack<4>::Filled(0);
        for (int32 c = warp.lane * 4; c < kParameterPage;
             c += Warp::kSize * 4) {
          auto delta = Pack<4>::Load(&change_pages(warp.item, c));
          delta.AddScaled(decay, Pack<4>::Load(&weight_pages(warp.item, c)));
          for (int i = 0; i < 4; ++i) sums[i] += delta[i] * delta[i];
        }
        const float sum = warp.Sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
        if (warp.lane == 0) page_squares[warp.item] = sum;
      });
  KALDI_FOR_EACH_WARP(
      stream_, static_cast<int32>(groups_.Size()), (Warp warp) {
        const double sum =
            warp.SumOf(page_squares + groups[warp.item].first_page,
                       groups[warp.item].num_pages);
        if (warp.lane == 0) group_squares[warp.item] = static_cast<float>(sum);
      });
  ChooseFactors(stream_, step, groups_.View(), group_squares, factors,
                limit_counts_.Data(), norm);
  KALDI_FOR_EACH(
      stream_, num_pages, kParameterPage / 4, (int32 page, int32 pack) {
        float *weight = &weight_pages(page, pack * 4),
              *pending = &change_pages(page, pack * 4);
        auto retained = Pack<4>::Filled(0);
        if (*norm <= FLT_MAX) {
          const int32 g = group_of_page[page];
          auto value = Pack<4>::Load(weight), delta = Pack<4>::Load(pending);
          delta.AddScaled(step.decay_scale * groups[g].decay, value);
          value.AddScaled(factors[g], delta);
          value.Store(weight);
          retained.AddScaled(step.retained_share, delta);
        }
        retained.Store(pending);
      });
}

size_t SemiOrthogonalScratchSize(int32 rows, int32 cols) {
  const int32 dim = std::min(rows, cols);
  return static_cast<size_t>(2 * dim + 1) * AlignedStride(dim) +
         static_cast<size_t>(rows) * AlignedStride(cols);
}

void StepTowardsSemiOrthogonal(Blas *blas, float scale,
                               MatrixView<float> matrix, float *scratch) {
  const Stream &stream = blas->GetStream();
  const bool is_wide = matrix.rows <= matrix.cols;
  const int32 dim = std::min(matrix.rows, matrix.cols);
  const MatrixView<float> squares(scratch, 2 * dim + 1, dim,
                                  AlignedStride(dim));
  const MatrixView<float> product = squares.RowRange(0, dim),
                          correction = squares.RowRange(dim, dim);
  const MatrixView<float> old(squares.RowData(squares.rows), matrix.rows,
                              matrix.cols, AlignedStride(matrix.cols));
  CopyScaled(stream, 1, matrix, old);
  blas->Gemm(1, old, is_wide ? kNoTrans : kTrans, old,
             is_wide ? kTrans : kNoTrans, 0, product);
  PlanCorrection(stream, scale, product, squares.RowData(2 * dim), correction);
  blas->Gemm(1, is_wide ? correction : old, kNoTrans,
             is_wide ? old : correction, kNoTrans, 1, matrix);
}

}  // namespace cortado
}  // namespace kaldi
