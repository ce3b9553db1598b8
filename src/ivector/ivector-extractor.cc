#include "ivector/ivector-extractor.h"

#include <cmath>
#include <mutex>
#include <utility>

#include "base/io-funcs.h"
#include "matrix/linear-algebra.h"
#include "matrix/packed-matrix.h"

namespace kaldi {
inline namespace cortado {

struct IvectorExtractor::LazyDerived {
  std::once_flag computed;
  Derived value;
};

IvectorExtractor::IvectorExtractor()
    : derived_(std::make_shared<LazyDerived>()) {}

IvectorExtractor::IvectorExtractor(Vector<double> weights,
                                   std::vector<Matrix<double>> projections,
                                   std::vector<Matrix<double>> precisions,
                                   double prior_offset)
    : weights_(std::move(weights)),
      projections_(std::move(projections)),
      precisions_(std::move(precisions)),
      prior_offset_(prior_offset),
      derived_(std::make_shared<LazyDerived>()) {
  KALDI_ASSERT(projections_.size() == precisions_.size());
  Check();
}

void IvectorExtractor::Check() const {
  constexpr int32 kMaxIvectorDim = 4096;
  if (FeatDim() == 0 || IvectorDim() == 0 || IvectorDim() > kMaxIvectorDim ||
      !std::isfinite(prior_offset_))
    KALDI_ERR << "The i-vector extractor is damaged: it maps dimension "
              << FeatDim() << " to " << IvectorDim() << " with prior offset "
              << prior_offset_ << ".";
  for (int32 g = 0; g < NumGauss(); ++g) {
    if (Projection(g).NumRows() != FeatDim() ||
        Projection(g).NumCols() != IvectorDim() ||
        Precision(g).NumRows() != FeatDim() ||
        !AllFinite(Projection(g).Elements()) ||
        !AllFinite(Precision(g).Elements()))
      KALDI_ERR << "The i-vector extractor is damaged: Gaussian " << g
                << " has the wrong size or is not finite.";
  }
}

const IvectorExtractor::Derived &IvectorExtractor::GetDerived() const {
  std::call_once(derived_->computed, [this] {
    Derived &derived = derived_->value;
    const int32 dim = IvectorDim();
    derived.linear.Resize(NumGauss() * FeatDim(), dim);
    derived.quadratic.Resize(NumGauss(), TriangleSize(dim));
    Matrix<double> square(dim, dim);
    for (int32 g = 0; g < NumGauss(); ++g) {
      const MatrixView<double> linear =
          derived.linear.View().RowRange(g * FeatDim(), FeatDim());
      Gemm(1.0, Precision(g).View(), kNoTrans, Projection(g).View(), kNoTrans,
           0.0, linear);
      Gemm(1.0, Projection(g).View(), kTrans, linear, kNoTrans, 0.0,
           square.View());
      PackSymmetric(square, derived.quadratic.Row(g));
    }
  });
  return derived_->value;
}

void IvectorExtractor::Read(std::istream &is, bool binary) {
  *this = IvectorExtractor();
  ExpectToken(is, binary, "<IvectorExtractor>");
  ExpectToken(is, binary, "<w>");
  weight_projections_.Read(is, binary);
  ExpectToken(is, binary, "<w_vec>");
  weights_.Read(is, binary);
  ExpectToken(is, binary, "<M>");
  const int32 num_gauss = ReadCount(is, binary, "the number of Gaussians");
  for (int32 g = 0; g < num_gauss; ++g)
    projections_.emplace_back().Read(is, binary);
  ExpectToken(is, binary, "<SigmaInv>");
  for (int32 g = 0; g < num_gauss; ++g)
    ReadSymmetricMatrix(is, binary, &precisions_.emplace_back());
  ExpectToken(is, binary, "<IvectorOffset>");
  ReadBasicType(is, binary, &prior_offset_);
  ExpectToken(is, binary, "</IvectorExtractor>");
  Check();
}

void IvectorExtractor::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<IvectorExtractor>");
  WriteToken(os, binary, "<w>");
  weight_projections_.Write(os, binary);
  WriteToken(os, binary, "<w_vec>");
  weights_.Write(os, binary);
  WriteToken(os, binary, "<M>");
  WriteBasicType(os, binary, NumGauss());
  for (const Matrix<double> &projection : projections_)
    projection.Write(os, binary);
  WriteToken(os, binary, "<SigmaInv>");
  for (const Matrix<double> &precision : precisions_)
    WriteSymmetricMatrix(os, binary, precision);
  WriteToken(os, binary, "<IvectorOffset>");
  WriteBasicType(os, binary, prior_offset_);
  WriteToken(os, binary, "</IvectorExtractor>");
}

}  // namespace cortado
}  // namespace kaldi
