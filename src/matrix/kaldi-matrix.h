#pragma once

#include <algorithm>
#include <iosfwd>
#include <string>
#include <vector>

#include "matrix/kaldi-vector.h"
#include "matrix/matrix-view.h"
#include "util/object-format.h"

namespace kaldi {
inline namespace cortado {

template <typename Real>
class CuMatrixBase;

// A host matrix of float or double, row-major with no padding.
template <typename Real>
class Matrix {
 public:
  Matrix() = default;
  // Filled with zeros.
  Matrix(int32 rows, int32 cols, MatrixResizeType = kSetZero) {
    Resize(rows, cols);
  }
  template <typename Same>
  explicit Matrix(const CuMatrixBase<Same> &other)
      : Matrix(other.NumRows(), other.NumCols()) {
    other.CopyToMat(this);
  }
  template <typename Other>
  explicit Matrix(MatrixView<Other> other) : Matrix(other.rows, other.cols) {
    for (int32 r = 0; r < rows_; ++r)
      std::copy_n(other.RowData(r), cols_, RowData(r));
  }

  int32 NumRows() const { return rows_; }
  int32 NumCols() const { return cols_; }
  int32 Stride() const { return cols_; }
  // Fills with zeros, but for what kCopyData keeps.
  void Resize(int32 rows, int32 cols, MatrixResizeType type = kSetZero);

  MatrixView<Real> View() { return {values_.data(), rows_, cols_}; }
  MatrixView<const Real> View() const { return {values_.data(), rows_, cols_}; }
  operator MatrixView<Real>() { return View(); }
  operator MatrixView<const Real>() const { return View(); }
  Span<Real> Elements() { return values_; }
  Span<const Real> Elements() const { return values_; }
  Real *Data() { return values_.data(); }
  const Real *Data() const { return values_.data(); }
  Real *RowData(int32 r) { return View().RowData(r); }
  const Real *RowData(int32 r) const { return View().RowData(r); }
  Span<Real> Row(int32 r) { return View().Row(r); }
  Span<const Real> Row(int32 r) const { return View().Row(r); }
  Real &operator()(int32 r, int32 c) { return RowData(r)[c]; }
  const Real &operator()(int32 r, int32 c) const { return RowData(r)[c]; }

  void Set(Real value) { std::fill(values_.begin(), values_.end(), value); }
  void SetZero() { Set(0); }
  void SetRandn() { FillGaussian(Elements()); }
  // Both need this matrix's size.
  void CopyFromMat(const Matrix &other);
  template <typename Same>
  void CopyFromMat(const CuMatrixBase<Same> &other) {
    other.CopyToMat(this);
  }
  Real Sum() const;
  void Scale(Real scale);
  // *this += alpha * other
  void AddMat(Real alpha, MatrixView<const Real> other);
  Matrix Transposed() const;

  // Reads either precision, and compressed matrices.
  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  std::vector<Real> values_;
  int32 rows_ = 0;
  int32 cols_ = 0;
};

template <typename Real>
using MatrixBase = Matrix<Real>;

template <typename Real>
struct ObjectRange<Matrix<Real>> {
  static Matrix<Real> Extract(const Matrix<Real> &matrix,
                              const std::string &range);
};

// Whether no element is infinite or NaN.
bool AllFinite(Span<const float> values);
bool AllFinite(Span<const double> values);

}  // namespace cortado
}  // namespace kaldi
