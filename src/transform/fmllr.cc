#include "transform/fmllr.h"

#include <algorithm>

#include "matrix/linear-algebra.h"

namespace kaldi {
inline namespace cortado {

void FmllrOptions::Register(OptionsItf *options) {
  options->Register("fmllr-update-type", &update_type,
                    "full, diag, offset or none");
  options->Register(
      "fmllr-min-count", &min_count,
      "With no more frames than this, the transform is the identity");
  options->Register("fmllr-num-iters", &num_iters,
                    "Passes over the rows of a full transform");
}

void FmllrStats::Accumulate(const std::vector<DiagGmm> &pdfs,
                            MatrixView<const float> feats,
                            const GaussPost &posteriors) {
  const int32 dim = stats_.NumRows();
  if (feats.rows > 0 && feats.cols != dim)
    KALDI_ERR << "The features have dimension " << feats.cols
              << " but the model has " << dim << '.';
  // A frame's Gaussians are summed first, so that it needs one outer product.
  Matrix<float> extended(feats.rows, dim + 1), pulls(feats.rows, dim),
      precisions(feats.rows, dim);
  int32 used = 0;
  for (int32 t = 0; t < feats.rows; ++t) {
    if (posteriors[t].empty()) continue;
    std::copy_n(feats.RowData(t), dim, extended.RowData(used));
    extended(used, dim) = 1;
    for (const auto &[pdf, weights] : posteriors[t]) {
      if (static_cast<size_t>(pdf) >= pdfs.size() ||
          weights.Dim() != pdfs[pdf].NumGauss())
        KALDI_ERR << "The posteriors of pdf " << pdf
                  << " are of another model's Gaussians.";
      stats_.count += weights.Sum();
      for (int32 g = 0; g < weights.Dim(); ++g) {
        if (weights(g) == 0) continue;
        Axpy(weights(g), pdfs[pdf].MeansInvVars().Row(g), pulls.Row(used));
        Axpy(weights(g), pdfs[pdf].InvVars().Row(g), precisions.Row(used));
      }
    }
    ++used;
  }
  if (used == 0) return;
  const MatrixView<const float> frames = extended.View().RowRange(0, used);
  Gemm(1.0, Matrix<double>(pulls.View().RowRange(0, used)), kTrans,
       Matrix<double>(frames), kNoTrans, 1.0, stats_.linear);
  stats_.AddOuterProducts(frames, precisions.View().RowRange(0, used));
}

FmllrEstimate FmllrStats::Estimate(const FmllrOptions &options) const {
  const std::string &type = options.update_type;
  if (type != "full" && type != "diag" && type != "offset" && type != "none")
    KALDI_ERR << "--fmllr-update-type must be full, diag, offset or none, not "
              << type << '.';
  const Matrix<double> identity = stats_.Identity();
  Matrix<double> transform = identity;
  const int32 dim = stats_.NumRows();
  if (stats_.count <= options.min_count || stats_.count <= 0) {
    KALDI_WARN << "Not updating fMLLR since below min-count: count is "
               << stats_.count;
  } else if (type == "offset") {
    // Row i is a one at i and the offset, in which the objective is quadratic.
    for (int32 i = 0; i < dim; ++i) {
      const Matrix<double> quadratic = stats_.Quadratic(i);
      transform(i, dim) =
          (stats_.linear(i, dim) - quadratic(i, dim)) / quadratic(dim, dim);
    }
  } else if (type != "none") {
    transform = type == "diag" ? stats_.Maximize(1, true)
                               : stats_.Maximize(options.num_iters);
  }
  return {Matrix<float>(transform.View()),
          stats_.Objective(transform) - stats_.Objective(identity),
          stats_.count};
}

}  // namespace cortado
}  // namespace kaldi
