#include "testing/front-end-samples.h"

#include <cmath>

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kProjectedDim = 7;
constexpr double kPriorOffset = 100;

IvectorExtractor RandomExtractor(const Matrix<float> &means, int32 ivector_dim,
                                 Rng *rng) {
  std::vector<Matrix<double>> projections, precisions;
  for (int32 g = 0; g < means.NumRows(); ++g) {
    Matrix<double> &projection =
        projections.emplace_back(kProjectedDim, ivector_dim);
    Matrix<double> &precision =
        precisions.emplace_back(kProjectedDim, kProjectedDim);
    for (double &value : projection.Elements()) value = 0.2 * rng->Gauss();
    for (int32 i = 0; i < kProjectedDim; ++i) {
      projection(i, 0) = means(g, i) / kPriorOffset;
      precision(i, i) = 1 + rng->Uniform();
      for (int32 j = 0; j < i; ++j)
        precision(i, j) = precision(j, i) = 0.1 * rng->Uniform();
    }
  }
  return {Vector<double>(means.NumRows()), projections, precisions,
          kPriorOffset};
}

}  // namespace

std::vector<float> RandomAudio(int32 num_samples, Rng *rng) {
  std::vector<float> samples(num_samples);
  float pitch = 0, volume = 0;
  for (int32 i = 0; i < num_samples; ++i) {
    if (i % 700 == 0) {
      pitch = 3 * rng->Uniform();
      volume = 3000 * rng->Uniform() * rng->Uniform();
    }
    const float tone = std::sin(pitch * static_cast<float>(i % 700));
    samples[i] =
        std::round(50 + volume * tone + (20 + volume / 10) * rng->Gauss());
  }
  return samples;
}

Matrix<float> RandomFrames(int32 rows, int32 cols, float mean, Rng *rng) {
  Matrix<float> frames(rows, cols);
  for (float &value : frames.Elements()) value = mean + rng->Gauss();
  return frames;
}

OnlineIvectorExtractionInfo RandomIvectorInfo(const Matrix<float> &sample,
                                              int32 num_gauss,
                                              int32 ivector_dim, Rng *rng) {
  OnlineIvectorExtractionInfo info;
  const int32 dim = sample.NumCols();
  AccumulateCmvnStats(sample, {}, &info.global_cmvn_stats);
  info.splice_opts = {2, 1};
  const int32 spliced_dim = dim * info.splice_opts.NumFrames();
  info.lda_mat = RandomFrames(kProjectedDim, spliced_dim + 1, 0, rng);
  for (int32 c = 0; c < spliced_dim; ++c) {
    const double mean = info.global_cmvn_stats(0, c % dim) / sample.NumRows();
    const double variance =
        info.global_cmvn_stats(1, c % dim) / sample.NumRows() - mean * mean;
    for (int32 r = 0; r < kProjectedDim; ++r)
      info.lda_mat(r, c) /=
          static_cast<float>(std::sqrt(variance * spliced_dim));
  }
  const Matrix<float> means = RandomFrames(num_gauss, kProjectedDim, 0, rng);
  Matrix<float> variances(num_gauss, kProjectedDim);
  for (float &variance : variances.Elements()) variance = 0.5f + rng->Uniform();
  Vector<float> weights(num_gauss);
  for (float &weight : weights.View()) weight = rng->Uniform();
  weights.Scale(1 / weights.Sum());
  info.diag_ubm = DiagGmm(weights, means, variances);
  info.extractor = RandomExtractor(means, ivector_dim, rng);
  return info;
}

float LargestGap(MatrixView<const float> a, MatrixView<const float> b) {
  if (a.rows != b.rows || (a.rows > 0 && a.cols != b.cols)) return INFINITY;
  float largest = 0;
  for (int32 r = 0; r < a.rows; ++r) {
    for (int32 c = 0; c < a.cols; ++c) {
      const float gap = std::abs(a(r, c) - b(r, c));
      largest = std::isnan(gap) ? INFINITY : std::max(largest, gap);
    }
  }
  return largest;
}

}  // namespace cortado
}  // namespace kaldi
