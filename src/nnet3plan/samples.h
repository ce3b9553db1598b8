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
// be declared narrower if zeros fill the rest of its stride. The two factors of
// a product have the same elements.
struct Samples {
  AnyMatrix values;
  MatrixTransposeType transpose = kNoTrans;

  // For splicing; see SumShiftedTerms(). A map must then have no padding.
  struct Splice {
    int32 terms = 1;
    int32 rows = 0;  // the number of samples
    int32 step_rows = 1;
    const int32 *term_steps = nullptr;
    const int32 *sum_steps = nullptr;
    const int32 *step_counts = nullptr;  // how often each step is used
    // values.rows by AlignedStride(terms * map.rows), of the elements of the
    // factors, or in Project() of the result.
    void *scratch = nullptr;
  } splice = {};

  int32 Count() const;
  // result = samples * map'
  void Project(Blas *blas, AnyMatrix map, AnyMatrix result) const;
  // map = alpha * coefficients' * samples + beta * map
  void Correlate(Blas *blas, float alpha, AnyMatrix coefficients, float beta,
                 MatrixView<float> map) const;
  // The transpose of Project(): values = beta * values + deriv * map, for as
  // many columns as the values have.
  void SetFromProjections(Blas *blas, AnyMatrix deriv, AnyMatrix map,
                          float beta) const;

 private:
  AnyMatrix Fitted(AnyMatrix map) const;
  AnyMatrix TermsOf(const AnyMatrix &sums) const;
  AnyMatrix Spread(Blas *blas, AnyMatrix sums) const;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
