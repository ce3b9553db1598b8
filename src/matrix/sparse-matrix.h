#pragma once

#include <iosfwd>
#include <utility>
#include <vector>

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

// A float matrix in compressed sparse row form.
class SparseMatrix {
 public:
  using Element = std::pair<int32, float>;  // column and value

  explicit SparseMatrix(int32 cols = 0) : cols_(cols) {}

  int32 NumRows() const { return static_cast<int32>(row_starts_.size()) - 1; }
  int32 NumCols() const { return cols_; }
  size_t NumElements() const { return elements_.size(); }
  // Sorted by column.
  Span<const Element> Row(int32 r) const {
    return {elements_.data() + row_starts_[r],
            row_starts_[r + 1] - row_starts_[r]};
  }
  // Sorts `row`, sums repeated columns and drops zeros. Throws on a column that
  // is out of range.
  void AppendRow(Span<const Element> row);
  // `out` has this matrix's size and any stride.
  void CopyToMat(MatrixView<float> out) const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  int32 cols_;
  std::vector<size_t> row_starts_{0};
  std::vector<Element> elements_;
};

}  // namespace cortado
}  // namespace kaldi
