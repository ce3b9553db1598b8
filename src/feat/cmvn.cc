#include "feat/cmvn.h"

#include <algorithm>
#include <cmath>

#include "base/kaldi-error.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

void CheckDimension(const Matrix<double> &stats, int32 dim) {
  if (stats.NumCols() != dim + 1)
    KALDI_ERR << "The features have dimension " << dim
              << " but the CMVN statistics have " << stats.NumCols() - 1
              << "; both must come from the same feature options.";
}

}  // namespace

void AccumulateCmvnStats(MatrixView<const float> feats,
                         Span<const float> weights, Matrix<double> *stats) {
  KALDI_ASSERT(weights.Empty() ||
               weights.size == static_cast<size_t>(feats.rows));
  if (stats->NumRows() == 0 && feats.cols > 0) stats->Resize(2, feats.cols + 1);
  if (feats.Empty()) return;
  CheckDimension(*stats, feats.cols);
  double *sums = stats->RowData(0), *squares = stats->RowData(1);
  for (int32 r = 0; r < feats.rows; ++r) {
    const double weight = weights.Empty() ? 1 : weights[r];
    if (weight == 0) continue;
    const float *frame = feats.RowData(r);
    for (int32 d = 0; d < feats.cols; ++d) {
      sums[d] += weight * frame[d];
      squares[d] += weight * frame[d] * frame[d];
    }
    sums[feats.cols] += weight;
  }
  if (!AllFinite(Span<const double>(stats->Elements())))
    KALDI_ERR << "The features or their weights hold an infinity or NaN; "
                 "compute them again.";
}

void CheckCmvnStats(const Matrix<double> &stats, int32 dim, bool norm_vars) {
  if (stats.NumRows() > 2 || stats.NumRows() < (norm_vars ? 2 : 1) ||
      stats.NumCols() < 2)
    KALDI_ERR << "A " << stats.NumRows() << " by " << stats.NumCols()
              << " matrix is not CMVN statistics, which have two rows; make "
                 "them with compute-cmvn-stats.";
  CheckDimension(stats, dim);
  if (!AllFinite(stats.Elements()))
    KALDI_ERR
        << "The CMVN statistics hold an infinity or NaN; compute them again.";
  if (stats(0, dim) < 1)
    KALDI_ERR << "The CMVN statistics count " << stats(0, dim)
              << " frames; at least one is needed.";
}

std::vector<uint8> ParseSkippedDims(const std::string &list, int32 dim) {
  std::vector<uint8> skipped(dim);
  if (list.empty()) return skipped;
  for (const int32 d : ParseIntegers(list, ":", "--skip-dims")) {
    if (d < 0 || d >= dim)
      KALDI_ERR << "--skip-dims names dimension " << d
                << " but the features have 0 to " << dim - 1 << ".";
    skipped[d] = 1;
  }
  return skipped;
}

void ApplyCmvn(const Matrix<double> &stats, const CmvnOptions &options,
               MatrixView<float> feats) {
  if (feats.Empty()) return;
  const int32 dim = feats.cols;
  CheckCmvnStats(stats, dim, options.norm_vars);
  const std::vector<uint8> skipped = ParseSkippedDims(options.skip_dims, dim);
  const double count = stats(0, dim);
  std::vector<float> scales(dim, 1), offsets(dim, 0);
  for (int32 d = 0; d < dim; ++d) {
    if (skipped[d]) continue;
    const double mean = stats(0, d) / count;
    const double variance =
        options.norm_vars ? stats(1, d) / count - mean * mean : 1;
    if (variance < kMinCmvnVariance)
      KALDI_WARN << "Flooring the variance of dimension " << d << " from "
                 << variance << " to " << kMinCmvnVariance;
    const double deviation = std::sqrt(std::max(variance, kMinCmvnVariance));
    scales[d] = static_cast<float>(options.reverse ? deviation : 1 / deviation);
    offsets[d] = static_cast<float>(options.reverse ? mean : -mean / deviation);
  }
  for (int32 r = 0; r < feats.rows; ++r) {
    float *frame = feats.RowData(r);
    for (int32 d = 0; d < dim; ++d)
      frame[d] = frame[d] * scales[d] + offsets[d];
  }
}

}  // namespace cortado
}  // namespace kaldi
