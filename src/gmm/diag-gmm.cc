#include "gmm/diag-gmm.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "base/io-funcs.h"
#include "gmm/gaussian-selection.h"
#include "gmm/wide-ratios.h"
#include "matrix/linear-algebra.h"

namespace kaldi {
inline namespace cortado {

DiagGmm::DiagGmm(Vector<float> weights, const Matrix<float> &means,
                 const Matrix<float> &variances)
    : weights_(std::move(weights)),
      means_invvars_(means),
      inv_vars_(variances) {
  KALDI_ASSERT(means.Elements().size == variances.Elements().size);
  for (size_t i = 0; i < means.Elements().size; ++i) {
    inv_vars_.Data()[i] = 1 / variances.Data()[i];
    means_invvars_.Data()[i] *= inv_vars_.Data()[i];
  }
  ComputeGconsts();
}

void DiagGmm::ComputeGconsts() {
  if (NumGauss() == 0 || Dim() == 0 || inv_vars_.NumRows() != NumGauss() ||
      means_invvars_.NumRows() != NumGauss() ||
      means_invvars_.NumCols() != Dim())
    KALDI_ERR << "The GMM is damaged: it has " << NumGauss() << " weights, "
              << means_invvars_.NumRows() << " by " << means_invvars_.NumCols()
              << " means and " << inv_vars_.NumRows() << " by " << Dim()
              << " variances.";
  gconsts_.Resize(NumGauss());
  for (int32 g = 0; g < NumGauss(); ++g) {
    double exponent = 0;
    for (int32 d = 0; d < Dim(); ++d) {
      const double inv_var = inv_vars_(g, d),
                   scaled_mean = means_invvars_(g, d);
      exponent +=
          std::log(inv_var / (2 * M_PI)) - scaled_mean * scaled_mean / inv_var;
    }
    if (!std::isfinite(exponent) || !std::isfinite(weights_(g)) ||
        weights_(g) < 0)
      KALDI_ERR << "The GMM is damaged: Gaussian " << g
                << " has an invalid weight, mean or variance.";
    gconsts_(g) = static_cast<float>(std::log(weights_(g)) + exponent / 2);
  }
}

Matrix<float> DiagGmm::LogLikelihoods(MatrixView<const float> frames) const {
  if (frames.cols != Dim())
    KALDI_ERR << "The features have dimension " << frames.cols
              << " but the GMM has " << Dim() << ".";
  Matrix<float> log_likes(frames.rows, NumGauss());
  for (int32 t = 0; t < frames.rows; ++t)
    std::copy_n(gconsts_.Data(), NumGauss(), log_likes.RowData(t));
  Matrix<float> squares(frames);
  for (float &value : squares.Elements()) value *= value;
  Gemm(1.0f, frames, kNoTrans, means_invvars_.View(), kTrans, 1.0f,
       log_likes.View());
  Gemm(-0.5f, squares.View(), kNoTrans, inv_vars_.View(), kTrans, 1.0f,
       log_likes.View());
  return log_likes;
}

KALDI_ALSO_FOR_AVX void DiagGmm::LogDensities(int32 first, int32 count,
                                              const float *frame,
                                              float *result) const {
  const int32 dim = Dim(), whole = dim - dim % kWidth;
  // The rest is one more vector, which overlaps the last and is zero there.
  const bool has_wide_rest = whole > 0 && whole < dim;
  WideFloats rest{};
  for (int32 d = whole; has_wide_rest && d < dim; ++d)
    rest[d + kWidth - dim] = frame[d];
  const float *linear = means_invvars_.RowData(first),
              *quadratic = inv_vars_.RowData(first);
  for (int32 g = 0; g < count; ++g, linear += dim, quadratic += dim) {
    WideFloats sums{}, x, a, b;
    for (int32 d = 0; d < whole; d += kWidth) {
      LoadWide(frame + d, &x);
      LoadWide(linear + d, &a);
      LoadWide(quadratic + d, &b);
      sums += x * (a - 0.5f * x * b);
    }
    if (has_wide_rest) {
      LoadWide(linear + dim - kWidth, &a);
      LoadWide(quadratic + dim - kWidth, &b);
      sums += rest * (a - 0.5f * rest * b);
    }
    float sum = SumOf(sums);
    for (int32 d = 0; whole == 0 && d < dim; ++d)
      sum += frame[d] * (linear[d] - 0.5f * frame[d] * quadratic[d]);
    result[g] = gconsts_.Data()[first + g] + sum;
  }
}

KALDI_ALSO_FOR_AVX float DiagGmm::LogLikelihood(Span<const float> frame) const {
  constexpr int32 kAtOnce = 4 * kWidth;
  float best = -INFINITY, sum = 0, logs[kAtOnce];
  for (int32 first = 0; first < NumGauss(); first += kAtOnce) {
    const int32 count = std::min(kAtOnce, NumGauss() - first);
    std::fill_n(logs, kAtOnce, -INFINITY);
    LogDensities(first, count, frame.data, logs);
    if (NumGauss() == 1) return logs[0];
    const float earlier = best;
    for (int32 g = 0; g < count; ++g) best = std::max(best, logs[g]);
    if (best == -INFINITY) continue;
    if (sum > 0) sum *= std::exp(earlier - best);
    WideFloats sums{}, ratios;
    for (int32 g = 0; g < count; g += kWidth) {
      LoadWide(logs + g, &ratios);
      ratios -= best;
      Exponentiate(&ratios);
      sums += ratios;
    }
    sum += SumOf(sums);
  }
  return best + std::log(sum);
}

float DiagGmm::Posteriors(Span<const float> frame,
                          std::vector<float> *posteriors) const {
  if (frame.size != static_cast<size_t>(Dim()))
    KALDI_ERR << "The features have dimension " << frame.size
              << " but the GMM has " << Dim() << ".";
  posteriors->resize(NumGauss());
  LogDensities(0, NumGauss(), frame.data, posteriors->data());
  return NormalizeLogLikelihoods(*posteriors);
}

void DiagGmm::ScaleWeights(float scale) {
  weights_.Scale(scale);
  ComputeGconsts();
}

void DiagGmm::Read(std::istream &is, bool binary) {
  std::string token = ReadToken(is, binary);
  const bool old_tokens = token == "<DiagGMMBegin>";
  if (token != "<DiagGMM>" && !old_tokens)
    KALDI_ERR << "Expected a diagonal GMM, such as final.dubm, but found '"
              << token.substr(0, 40) << "'.";
  if (PeekToken(is, binary) == 'G') {
    ExpectToken(is, binary, "<GCONSTS>");
    gconsts_.Read(is, binary);
  }
  ExpectToken(is, binary, "<WEIGHTS>");
  weights_.Read(is, binary);
  ExpectToken(is, binary, "<MEANS_INVVARS>");
  means_invvars_.Read(is, binary);
  ExpectToken(is, binary, "<INV_VARS>");
  inv_vars_.Read(is, binary);
  ExpectToken(is, binary, old_tokens ? "<DiagGMMEnd>" : "</DiagGMM>");
  ComputeGconsts();
}

void DiagGmm::Write(std::ostream &os, bool binary) const {
  const auto write_line_token = [&](const char *token) {
    WriteToken(os, binary, token);
    if (!binary) os << '\n';
  };
  write_line_token("<DiagGMM>");
  WriteToken(os, binary, "<GCONSTS>");
  gconsts_.Write(os, binary);
  WriteToken(os, binary, "<WEIGHTS>");
  weights_.Write(os, binary);
  WriteToken(os, binary, "<MEANS_INVVARS>");
  means_invvars_.Write(os, binary);
  WriteToken(os, binary, "<INV_VARS>");
  inv_vars_.Write(os, binary);
  write_line_token("</DiagGMM>");
}

}  // namespace cortado
}  // namespace kaldi
