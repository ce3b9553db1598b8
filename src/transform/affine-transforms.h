// Transforms as matrices. An affine one has its offsets as the last column.

#pragma once

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

// The transform that applies `b` and then `a`. `b_is_affine` matters only if
// `a` is affine. Throws if the sizes do not fit.
Matrix<float> ComposeTransforms(const Matrix<float> &a, const Matrix<float> &b,
                                bool b_is_affine);

struct PcaOptions {
  int32 dim = -1;  // all if not positive
  bool normalize_mean = false;
  bool normalize_variance = false;
};

class PcaStats {
 public:
  // Throws if the dimension changes.
  void Accumulate(MatrixView<const float> rows);
  // Rows in order of variance; affine if the mean is normalised.
  Matrix<float> Transform(const PcaOptions &options) const;

 private:
  double count_ = 0;
  Matrix<double> sum_, scatter_;
};

}  // namespace cortado
}  // namespace kaldi
