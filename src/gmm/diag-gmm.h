#pragma once

#include <iosfwd>

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

// A mixture of Gaussians with diagonal covariances. The log of Gaussian g's
// weighted density at x is
//   gconsts[g] + means_invvars[g] . x - inv_vars[g] . (x * x) / 2.
class DiagGmm {
 public:
  DiagGmm() = default;
  // The matrices have one row for each Gaussian.
  DiagGmm(Vector<float> weights, const Matrix<float> &means,
          const Matrix<float> &variances);

  int32 NumGauss() const { return weights_.Dim(); }
  int32 Dim() const { return inv_vars_.NumCols(); }
  const Vector<float> &Weights() const { return weights_; }
  const Vector<float> &Gconsts() const { return gconsts_; }
  const Matrix<float> &MeansInvVars() const { return means_invvars_; }
  const Matrix<float> &InvVars() const { return inv_vars_; }

  // Frames by Gaussians, weights included.
  Matrix<float> LogLikelihoods(MatrixView<const float> frames) const;

  // Of the whole mixture, at a frame of Dim() values.
  float LogLikelihood(Span<const float> frame) const;
  // The same, and each Gaussian's share of it.
  float Posteriors(Span<const float> frame,
                   std::vector<float> *posteriors) const;

  // Multiplies the density; the weights then no longer sum to one.
  void ScaleWeights(float scale);

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  // Throws if the parameters are not a valid mixture.
  void ComputeGconsts();
  // Of `count` Gaussians from `first` on, with their weights.
  void LogDensities(int32 first, int32 count, const float *frame,
                    float *result) const;

  Vector<float> weights_, gconsts_;
  Matrix<float> means_invvars_, inv_vars_;
};

}  // namespace cortado
}  // namespace kaldi
