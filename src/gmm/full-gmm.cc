#include "gmm/full-gmm.h"

#include <cmath>

#include "matrix/linear-algebra.h"
#include "matrix/packed-matrix.h"

namespace kaldi {
inline namespace cortado {

FullGmm::FullGmm(const DiagGmm &diagonal)
    : weights(diagonal.Weights().View()),
      means(diagonal.MeansInvVars().View()) {
  for (int32 g = 0; g < diagonal.NumGauss(); ++g) {
    Matrix<double> &precision =
        precisions.emplace_back(diagonal.Dim(), diagonal.Dim());
    for (int32 d = 0; d < diagonal.Dim(); ++d)
      means(g, d) /= precision(d, d) = diagonal.InvVars()(g, d);
  }
}

// Files hold each mean multiplied by its precision.
void FullGmm::Read(std::istream &is, bool binary) {
  ExpectToken(is, binary, "<FullGMM>");
  if (PeekToken(is, binary) == 'G') {
    ExpectToken(is, binary, "<GCONSTS>");
    weights.Read(is, binary);
  }
  ExpectToken(is, binary, "<WEIGHTS>");
  weights.Read(is, binary);
  ExpectToken(is, binary, "<MEANS_INVCOVARS>");
  means.Read(is, binary);
  ExpectToken(is, binary, "<INV_COVARS>");
  if (weights.Dim() == 0 || means.NumRows() != weights.Dim())
    KALDI_ERR << "The GMM is damaged: its weights and means differ in number.";
  precisions.clear();
  for (int32 g = 0; g < weights.Dim(); ++g) {
    ReadSymmetricMatrix(is, binary, &precisions.emplace_back());
    Matrix<double> covariance = precisions.back();
    if (covariance.NumRows() != means.NumCols() || !Invert(&covariance))
      KALDI_ERR << "The GMM is damaged: Gaussian " << g
                << " has an invalid covariance.";
    Gemv(1.0, covariance, kNoTrans, Vector<double>(means.Row(g)), 0.0,
         means.Row(g));
  }
  ExpectToken(is, binary, "</FullGMM>");
}

void FullGmm::Write(std::ostream &os, bool binary) const {
  Matrix<double> scaled_means = means;
  Vector<float> gconsts(weights.Dim());
  for (int32 g = 0; g < weights.Dim(); ++g) {
    Gemv(1.0, precisions[g], kNoTrans, means.Row(g), 0.0, scaled_means.Row(g));
    const double exponent = LogAbsDeterminant(precisions[g]) -
                            means.NumCols() * std::log(2 * M_PI) -
                            Dot(means.Row(g), scaled_means.Row(g));
    gconsts(g) = static_cast<float>(std::log(weights(g)) + exponent / 2);
  }
  WriteToken(os, binary, "<FullGMM>");
  WriteToken(os, binary, "<GCONSTS>");
  gconsts.Write(os, binary);
  WriteToken(os, binary, "<WEIGHTS>");
  Vector<float>(weights.View()).Write(os, binary);
  WriteToken(os, binary, "<MEANS_INVCOVARS>");
  Matrix<float>(scaled_means.View()).Write(os, binary);
  WriteToken(os, binary, "<INV_COVARS>");
  for (const Matrix<double> &precision : precisions)
    WriteSymmetricMatrix(os, binary, Matrix<float>(precision.View()));
  WriteToken(os, binary, "</FullGMM>");
}

}  // namespace cortado
}  // namespace kaldi
