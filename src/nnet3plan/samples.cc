#include "nnet3plan/samples.h"

#include "cudamatrix/gather.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

int32 Samples::Count() const {
  if (splice.terms > 1) return splice.rows;
  return transpose == kTrans ? values.cols : values.rows;
}

// For a splice, row r of the map becomes rows r * terms and following.
MatrixView<float> Samples::Fitted(MatrixView<float> map) const {
  const int32 width = transpose == kTrans ? values.rows : values.cols;
  if (splice.terms == 1) return {map.data, map.rows, width, map.stride};
  KALDI_ASSERT(map.stride == width * splice.terms);
  return {map.data, map.rows * splice.terms, width};
}

MatrixView<float> Samples::Terms(int32 cols) const {
  return {splice.scratch, values.rows, cols * splice.terms};
}

MatrixView<const float> Samples::Spread(Blas *blas,
                                        MatrixView<const float> sums) const {
  if (splice.terms == 1) return sums;
  SpreadShiftedTerms(blas->GetStream(), sums, splice.sum_steps,
                     splice.step_rows, Terms(sums.cols));
  return Terms(sums.cols);
}

void Samples::Project(Blas *blas, MatrixView<float> map,
                      MatrixView<float> result) const {
  const MatrixView<float> terms = splice.terms == 1 ? result : Terms(map.rows);
  blas->Gemm(1, values, transpose, Fitted(map), kTrans, 0, terms);
  if (splice.terms > 1)
    SumShiftedTerms(blas->GetStream(), terms, splice.term_steps,
                    splice.step_rows, result);
}

void Samples::Correlate(Blas *blas, float alpha,
                        MatrixView<const float> coefficients, float beta,
                        MatrixView<float> map) const {
  blas->Gemm(alpha, Spread(blas, coefficients), kTrans, values, transpose, beta,
             Fitted(map));
}

void Samples::SetFromProjections(Blas *blas, MatrixView<const float> deriv,
                                 MatrixView<float> map, float beta) const {
  KALDI_ASSERT(transpose == kNoTrans);
  blas->Gemm(1, Spread(blas, deriv), kNoTrans, Fitted(map), kNoTrans, beta,
             values);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
