#pragma once

#include <iosfwd>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "matrix/compressed-matrix.h"
#include "matrix/kaldi-matrix.h"
#include "matrix/sparse-matrix.h"

namespace kaldi {
inline namespace cortado {

// A matrix that stays full, compressed or sparse from reading to writing.
class GeneralMatrix {
 public:
  GeneralMatrix() = default;
  GeneralMatrix(Matrix<float> matrix) : matrix_(std::move(matrix)) {}
  GeneralMatrix(CompressedMatrix matrix) : matrix_(std::move(matrix)) {}
  GeneralMatrix(SparseMatrix matrix) : matrix_(std::move(matrix)) {}

  int32 NumRows() const;
  int32 NumCols() const;
  // Null if the matrix is held in another form.
  const Matrix<float> *Full() const {
    return std::get_if<Matrix<float>>(&matrix_);
  }
  const CompressedMatrix *Compressed() const {
    return std::get_if<CompressedMatrix>(&matrix_);
  }
  const SparseMatrix *Sparse() const {
    return std::get_if<SparseMatrix>(&matrix_);
  }

  // `out` has this matrix's size and any stride.
  void CopyToMat(MatrixView<float> out) const;
  Matrix<float> ToMatrix() const;
  // Compresses a full matrix; other forms stay as they are.
  void Compress();
  // In the same form. Rows outside the matrix repeat its first or last.
  GeneralMatrix RowRange(int32 first, int32 count) const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  std::variant<Matrix<float>, CompressedMatrix, SparseMatrix> matrix_;
};

// Stacks `parts`: sparse if all of them are, else full.
GeneralMatrix AppendRows(const std::vector<const GeneralMatrix *> &parts);

template <>
struct ObjectRange<GeneralMatrix> {
  static GeneralMatrix Extract(const GeneralMatrix &matrix,
                               const std::string &range);
};

}  // namespace cortado
}  // namespace kaldi
