#include "cudafeat/batched-posteriors.h"

#include <algorithm>

#include "cudamatrix/kernel-warp.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr const char *kOwner = "i-vector posteriors";

// Gives a linear transform an offset of zero.
Matrix<float> AffineTransform(const OnlineIvectorExtractionInfo &info) {
  const Matrix<float> &given = info.lda_mat;
  Matrix<float> affine(
      given.NumRows(),
      info.ExpectedFeatureDim() * info.splice_opts.NumFrames() + 1);
  for (int32 r = 0; r < given.NumRows(); ++r)
    std::copy_n(given.RowData(r), given.NumCols(), affine.RowData(r));
  return affine;
}

Matrix<float> GaussianCoefficients(const DiagGmm &gmm) {
  Matrix<float> coefficients(gmm.NumGauss(), 2 * gmm.Dim());
  for (int32 g = 0; g < gmm.NumGauss(); ++g) {
    for (int32 d = 0; d < gmm.Dim(); ++d) {
      coefficients(g, d) = gmm.MeansInvVars()(g, d);
      coefficients(g, gmm.Dim() + d) = -0.5f * gmm.InvVars()(g, d);
    }
  }
  return coefficients;
}

// One work item for each dimension of each of `rows`.
void Splice(const Stream &stream, const SpliceOptions &options,
            FrameBatch::DeviceView batch, MatrixView<const float> features,
            FrameRows rows, MatrixView<float> spliced) {
  const int32 left = options.left_context, width = options.NumFrames();
  KALDI_FOR_EACH(
      stream, rows.count, features.cols, (int32 r, int32 d) {
        const int32 row = rows.first + r;
        const FrameRows own = batch.utterances[batch.row_utterances[row]];
        for (int32 i = 0; i < width; ++i)
          spliced(r, i * features.cols + d) =
              features(std::min(std::max(row - left + i, int32{own.first}),
                                own.first + own.count - 1),
                       d);
        if (d == 0) spliced(r, spliced.cols - 1) = 1;
      });
}

// Fills the right half of each row with the squares of the left.
void AppendSquares(const Stream &stream, MatrixView<float> frames) {
  const int32 dim = frames.cols / 2;
  KALDI_FOR_EACH(
      stream, frames.rows, dim,
      (int32 r, int32 d) { frames(r, dim + d) = frames(r, d) * frames(r, d); });
}

// The likeliest Gaussian that ranks after `previous`, with its log-likelihood.
// Ties go to the lower number. The log-likelihood is -infinity if none is left.
KALDI_HD GaussianPosterior NextLikeliest(Warp warp, Span<const float> scores,
                                         const float *gconsts,
                                         GaussianPosterior previous) {
  const auto num_gauss = static_cast<int32>(scores.size);
  float best = -INFINITY;
  int32 best_gaussian = 0;
  for (int32 g = warp.lane; g < num_gauss; g += Warp::kSize) {
    const float log_like = scores[g] + gconsts[g];
    if (log_like > best &&
        (log_like < previous.posterior ||
         (log_like == previous.posterior && g > previous.gaussian))) {
      best = log_like;
      best_gaussian = g;
    }
  }
  const float overall = warp.Max(best);
  const float negated = warp.Max(
      best == overall ? -static_cast<float>(best_gaussian) : -INFINITY);
  return {static_cast<int32>(-negated), overall};
}

// SelectGaussians() with one warp for each frame. A frame without a finite
// likelihood selects nothing.
void Select(const Stream &stream, MatrixView<const float> scores,
            const float *gconsts, float min_post,
            MatrixView<GaussianPosterior> selected) {
  const float log_min_post = std::log(min_post);
  KALDI_FOR_EACH_WARP(
      stream, selected.rows, (Warp warp) {
        const Span<GaussianPosterior> entries = selected.Row(warp.item);
        GaussianPosterior entry{static_cast<int32>(scores.cols), INFINITY};
        float cutoff = -INFINITY;
        int32 count = 0;
        for (; count < selected.cols; ++count) {
          entry = NextLikeliest(warp, scores.Row(warp.item), gconsts, entry);
          if (entry.posterior <= cutoff) break;
          if (count == 0) cutoff = entry.posterior + log_min_post;
          if (warp.lane == 0) entries[count] = entry;
        }
        if (warp.lane != 0) return;
        if (count > 0) ConvertToPosteriors(entries.Range(0, count), min_post);
        for (; count < selected.cols; ++count) entries[count] = {0, 0};
      });
}

}  // namespace

BatchedPosteriors::BatchedPosteriors(const OnlineIvectorExtractionInfo &info,
                                     Blas *blas, int32 tile_frames)
    : info_(info),
      blas_(*blas),
      tile_frames_(tile_frames),
      cmvn_(blas->GetStream(), info.cmvn_opts, info.global_cmvn_stats),
      transform_(blas->GetStream(), AffineTransform(info), kOwner),
      gaussians_(blas->GetStream(), GaussianCoefficients(info.diag_ubm),
                 kOwner),
      gconsts_(blas->GetStream(), info.diag_ubm.Gconsts().View(), kOwner) {}

FramePosteriors BatchedPosteriors::Compute(
    const FrameBatch &batch, MatrixView<const float> features) const {
  const DeviceMatrix normalized(blas_.GetStream(), batch.NumRows(),
                                features.cols, kOwner);
  cmvn_.Normalize(batch, features, normalized);
  return Compute(batch, features, normalized);
}

FramePosteriors BatchedPosteriors::Compute(
    const FrameBatch &batch, MatrixView<const float> features,
    MatrixView<const float> normalized) const {
  const Stream &stream = blas_.GetStream();
  const int32 num_rows = batch.NumRows(), dim = transform_.NumRows();
  const int32 num_gselect = std::min(info_.num_gselect, gaussians_.NumRows());
  FramePosteriors result{
      DeviceMatrix(stream, num_rows, dim, kOwner),
      DeviceBuffer<GaussianPosterior>(
          stream, static_cast<size_t>(num_rows) * num_gselect, kOwner),
      num_gselect};
  const MatrixView<GaussianPosterior> selected(result.posteriors.Data(),
                                               num_rows, num_gselect);
  const int32 height = TileHeight(stream, num_rows, tile_frames_);
  const DeviceMatrix spliced(stream, height, transform_.NumCols(), kOwner),
      with_squares(stream, height, 2 * dim, kOwner),
      scores(stream, height, gaussians_.NumRows(), kOwner);
  const MatrixView<float> projected = with_squares.View().ColRange(0, dim);
  for (int32 first = 0; first < num_rows; first += height) {
    const int32 count = std::min(height, num_rows - first);
    const auto project = [&](MatrixView<const float> input) {
      Splice(stream, info_.splice_opts, batch.OnDevice(), input, {first, count},
             spliced);
      blas_.Gemm(1, spliced, kNoTrans, transform_, kTrans, 0, projected);
    };
    project(normalized);
    AppendSquares(stream, with_squares.View().RowRange(0, count));
    blas_.Gemm(1, with_squares, kNoTrans, gaussians_, kTrans, 0, scores);
    Select(stream, scores, gconsts_.Data(), info_.min_post,
           selected.RowRange(first, count));
    if (!info_.online_cmvn_iextractor) project(features);
    CopyScaled(stream, 1, projected.RowRange(0, count),
               result.frames.View().RowRange(first, count));
  }
  return result;
}

}  // namespace cortado
}  // namespace kaldi
