#include "nnet3plan/samples.h"

#include "cudamatrix/device-matrix.h"
#include "cudamatrix/gather.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

int32 Samples::Count() const {
  if (splice.terms > 1) return splice.rows;
  return transpose == kTrans ? values.cols : values.rows;
}

// For a splice, row r of the map becomes rows r * terms and following.
AnyMatrix Samples::Fitted(AnyMatrix map) const {
  const int32 width = transpose == kTrans ? values.rows : values.cols;
  if (splice.terms == 1) return map.Reshaped(map.rows, width, map.stride);
  KALDI_ASSERT(map.stride == width * splice.terms);
  return map.Reshaped(map.rows * splice.terms, width, width);
}

AnyMatrix Samples::TermsOf(const AnyMatrix &sums) const {
  if (splice.terms == 1) return sums;
  const int32 cols = sums.cols * splice.terms;
  return {splice.scratch, values.rows, cols, AlignedStride(cols), sums.element};
}

AnyMatrix Samples::Spread(Blas *blas, AnyMatrix sums) const {
  if (splice.terms > 1)
    SpreadShiftedTerms(blas->GetStream(), sums, splice.sum_steps,
                       splice.step_rows, TermsOf(sums));
  return TermsOf(sums);
}

void Samples::Project(Blas *blas, AnyMatrix map, AnyMatrix result) const {
  const AnyMatrix terms = TermsOf(result);
  blas->MixedGemm(1, values, transpose, Fitted(map), kTrans, 0, terms);
  if (splice.terms > 1)
    SumShiftedTerms(blas->GetStream(), terms, splice.term_steps,
                    splice.step_rows, result);
}

void Samples::Correlate(Blas *blas, float alpha, AnyMatrix coefficients,
                        float beta, MatrixView<float> map) const {
  blas->MixedGemm(alpha, Spread(blas, coefficients), kTrans, values, transpose,
                  beta, Fitted(map));
}

void Samples::SetFromProjections(Blas *blas, AnyMatrix deriv, AnyMatrix map,
                                 float beta) const {
  KALDI_ASSERT(transpose == kNoTrans);
  blas->MixedGemm(1, Spread(blas, deriv), kNoTrans, Fitted(map), kNoTrans, beta,
                  values);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
