// Functions of symmetric matrices.

#pragma once

#include <functional>

#include "matrix/linear-algebra.h"

namespace kaldi {
inline namespace cortado {

// map * covariance * map': the covariance of the mapped vectors.
Matrix<double> MappedCovariance(MatrixView<const double> map,
                                MatrixView<const double> covariance);

// `symmetric`, with each eigenvalue v replaced by change(v).
Matrix<double> MapEigenvalues(const Matrix<double> &symmetric,
                              const std::function<double(double)> &change);

// The symmetric map that gives vectors of this covariance unit variance.
// Eigenvalues count as at least `floor`.
Matrix<double> InverseRoot(const Matrix<double> &covariance, double floor);

// Rotates the rows of `whitening` so that they also diagonalise `covariance`.
// The values are that diagonal.
Eigensystem JointDiagonalization(const Matrix<double> &whitening,
                                 const Matrix<double> &covariance);

// symmetric += weight * v * v'
void AddOuterProduct(double weight, Span<const double> v,
                     Matrix<double> *symmetric);

}  // namespace cortado
}  // namespace kaldi
