#include "matrix/covariances.h"

#include <cmath>

namespace kaldi {
inline namespace cortado {

Matrix<double> MappedCovariance(MatrixView<const double> map,
                                MatrixView<const double> covariance) {
  return Product(Product(map, covariance), map, kTrans);
}

Matrix<double> MapEigenvalues(const Matrix<double> &symmetric,
                              const std::function<double(double)> &change) {
  const Eigensystem eigen = SymmetricEigensystem(symmetric);
  Matrix<double> scaled = eigen.vectors;
  for (int32 i = 0; i < scaled.NumRows(); ++i) {
    const double changed = change(eigen.values(i));
    for (double &value : scaled.Row(i)) value *= changed;
  }
  return Product(eigen.vectors.Transposed(), scaled);
}

Matrix<double> InverseRoot(const Matrix<double> &covariance, double floor) {
  return MapEigenvalues(covariance, [=](double value) {
    return 1 / std::sqrt(std::max(value, floor));
  });
}

Eigensystem JointDiagonalization(const Matrix<double> &whitening,
                                 const Matrix<double> &covariance) {
  Eigensystem eigen =
      SymmetricEigensystem(MappedCovariance(whitening, covariance));
  eigen.vectors = Product(eigen.vectors, whitening);
  return eigen;
}

void AddOuterProduct(double weight, Span<const double> v,
                     Matrix<double> *symmetric) {
  for (int32 r = 0; r < symmetric->NumRows(); ++r)
    Axpy(weight * v[r], v, symmetric->Row(r));
}

}  // namespace cortado
}  // namespace kaldi
