// The estimation that fMLLR and MLLT share. Both seek the matrix W, square or
// with a column of offsets, that maximises
//   count * log |det W| + sum over rows i of (w_i . k_i - w_i' G_i w_i / 2).

#pragma once

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

struct RowStats {
  RowStats() = default;
  RowStats(int32 rows, int32 cols);

  double count = 0;
  Matrix<double> linear;     // row i is k_i
  Matrix<double> quadratic;  // row i is the lower triangle of G_i

  int32 NumRows() const { return linear.NumRows(); }
  int32 NumCols() const { return linear.NumCols(); }
  Matrix<double> Quadratic(int32 row) const;

  // For each n, adds weights(n, i) times the outer product of vector n to G_i.
  void AddOuterProducts(MatrixView<const float> vectors,
                        MatrixView<const float> weights);
  // Throws if the sizes differ.
  void Add(const RowStats &other);

  double Objective(const Matrix<double> &transform) const;
  // The matrix that changes nothing.
  Matrix<double> Identity() const;
  // Improves one row at a time, from the identity. With `diagonal`, a row has
  // only its diagonal element and its offset. Throws if some G_i is singular.
  Matrix<double> Maximize(int32 num_iterations, bool diagonal = false) const;
};

}  // namespace cortado
}  // namespace kaldi
