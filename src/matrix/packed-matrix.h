// Symmetric matrices are stored as their lower triangle (tokens FP and DP).

#pragma once

#include <iosfwd>

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

// Of a lower triangle stored row by row: where `row` starts, and so the size of
// a triangle with that many rows.
KALDI_HD constexpr int32 TriangleSize(int32 row) { return row * (row + 1) / 2; }

void PackSymmetric(MatrixView<const double> matrix, Span<double> triangle);
Matrix<double> UnpackSymmetric(Span<const double> triangle, int32 dim);

// Reads either precision, and fills both triangles.
template <typename Real>
void ReadSymmetricMatrix(std::istream &is, bool binary, Matrix<Real> *matrix);
template <typename Real>
void WriteSymmetricMatrix(std::ostream &os, bool binary,
                          const Matrix<Real> &matrix);

}  // namespace cortado
}  // namespace kaldi
