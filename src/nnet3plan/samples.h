// The vectors that a linear map is applied to, one per row, and the products
// that involve them. They may be spliced from several times without a copy:
// each time's share is multiplied where it lies, and the much smaller results
// are shifted instead.

#pragma once

#include "cudamatrix/blas.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// In all functions, a `map` has a column for each element of a sample. It may
// be declared narrower if zeros fill the rest of its stride.
struct Samples {
  MatrixView<float> values;
  MatrixTransposeType transpose = kNoTrans;

  // For splicing; see SumShiftedTerms(). A map must then have no padding.
  struct Splice {
    int32 terms = 1;
    int32 rows = 0;  // the number of samples
    int32 step_rows = 1;
    const int32 *term_steps = nullptr;
    const int32 *sum_steps = nullptr;
    const int32 *step_counts = nullptr;  // how often each step is used
    float *scratch = nullptr;  // values.rows * terms * map.rows floats
  } splice = {};

  int32 Count() const;
  // result = samples * map'
  void Project(Blas *blas, MatrixView<float> map,
               MatrixView<float> result) const;
  // map = alpha * coefficients' * samples + beta * map
  void Correlate(Blas *blas, float alpha, MatrixView<const float> coefficients,
                 float beta, MatrixView<float> map) const;
  // The transpose of Project(): values = beta * values + deriv * map, for as
  // many columns as the values have.
  void SetFromProjections(Blas *blas, MatrixView<const float> deriv,
                          MatrixView<float> map, float beta) const;

 private:
  MatrixView<float> Fitted(MatrixView<float> map) const;
  MatrixView<float> Terms(int32 cols) const;
  MatrixView<const float> Spread(Blas *blas,
                                 MatrixView<const float> sums) const;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
