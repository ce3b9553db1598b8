#pragma once

#include <iosfwd>
#include <memory>
#include <vector>

#include "matrix/packed-matrix.h"

namespace kaldi {
inline namespace cortado {

// The i-vector model: given i-vector w, Gaussian g has mean M[g] * w and
// precision SigmaInv[g]. The prior of w has unit variance and mean
// (PriorOffset(), 0, 0, ...). Any number of threads may use it.
class IvectorExtractor {
 public:
  // What one frame of each Gaussian adds to the normal equations.
  struct Derived {
    // SigmaInv[g] * M[g], stacked: (Gaussians * FeatDim()) by IvectorDim().
    Matrix<double> linear;
    // Row g is the lower triangle of M[g]' * SigmaInv[g] * M[g], row by row.
    Matrix<double> quadratic;
  };

  IvectorExtractor();
  IvectorExtractor(Vector<double> weights,
                   std::vector<Matrix<double>> projections,
                   std::vector<Matrix<double>> precisions, double prior_offset);

  int32 NumGauss() const { return static_cast<int32>(projections_.size()); }
  int32 FeatDim() const { return NumGauss() ? projections_[0].NumRows() : 0; }
  int32 IvectorDim() const {
    return NumGauss() ? projections_[0].NumCols() : 0;
  }
  double PriorOffset() const { return prior_offset_; }
  const Vector<double> &Weights() const { return weights_; }
  // M[g] and SigmaInv[g].
  const Matrix<double> &Projection(int32 g) const { return projections_[g]; }
  const Matrix<double> &Precision(int32 g) const { return precisions_[g]; }
  // Whether mixture weights depend on the i-vector, which rules out online use.
  bool HasIvectorDependentWeights() const {
    return weight_projections_.NumRows() > 0;
  }
  // Computed on first use, so that GPU programs never pay for it.
  const Derived &GetDerived() const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  struct LazyDerived;
  void Check() const;

  Matrix<double> weight_projections_;
  Vector<double> weights_;
  std::vector<Matrix<double>> projections_, precisions_;
  double prior_offset_ = 0;
  std::shared_ptr<LazyDerived> derived_;
};

}  // namespace cortado
}  // namespace kaldi
