// Symmetric matrices are stored as their lower triangle (tokens FP and DP).

#pragma once

#include <iosfwd>

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

// Reads either precision, and fills both triangles.
template <typename Real>
void ReadSymmetricMatrix(std::istream &is, bool binary, Matrix<Real> *matrix);
template <typename Real>
void WriteSymmetricMatrix(std::ostream &os, bool binary,
                          const Matrix<Real> &matrix);

}  // namespace cortado
}  // namespace kaldi
