#pragma once

#include <vector>

#include "gmm/diag-gmm.h"

namespace kaldi {
inline namespace cortado {

// A mixture with full covariances: the form that an i-vector extractor starts
// from.
struct FullGmm {
  FullGmm() = default;
  explicit FullGmm(const DiagGmm &diagonal);

  Vector<double> weights;
  Matrix<double> means;  // one row for each Gaussian
  std::vector<Matrix<double>> precisions;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;
};

}  // namespace cortado
}  // namespace kaldi
