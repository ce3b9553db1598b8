// The basics of Kaldi's CuMatrix. It lives on the GPU that is selected when it
// is made, or else on the host; using it after that GPU's shutdown throws.

#pragma once

#include <cmath>

#include "cudamatrix/cu-vector.h"

namespace kaldi {
inline namespace cortado {

enum MatrixStrideType { kDefaultStride, kStrideEqualNumCols };

template <typename Real>
class CuSubMatrix;

template <typename Real>
class CuMatrixBase : public internal::CuElements<Real> {
 public:
  MatrixIndexT NumRows() const { return view_.rows; }
  MatrixIndexT NumCols() const { return view_.cols; }
  MatrixIndexT Stride() const { return view_.row_step; }
  Real *RowData(MatrixIndexT r) { return Row(r).Data(); }
  const Real *RowData(MatrixIndexT r) const { return Row(r).Data(); }

  internal::CuElement<Real> operator()(MatrixIndexT r, MatrixIndexT c) {
    return internal::CuElement<Real>(view_.Range(r, 1, c, 1));
  }
  Real operator()(MatrixIndexT r, MatrixIndexT c) const {
    return Operations::ElementToHost(view_, r, c);
  }
  CuSubVector<Real> Row(MatrixIndexT r) const { return {*this, r}; }
  CuSubMatrix<Real> Range(MatrixIndexT first_row, MatrixIndexT rows,
                          MatrixIndexT first_col, MatrixIndexT cols) const {
    return {*this, first_row, rows, first_col, cols};
  }
  CuSubMatrix<Real> RowRange(MatrixIndexT first, MatrixIndexT count) const {
    return Range(first, count, 0, NumCols());
  }
  CuSubMatrix<Real> ColRange(MatrixIndexT first, MatrixIndexT count) const {
    return Range(0, NumRows(), first, count);
  }

  void CopyFromMat(const CuMatrixBase &other,
                   MatrixTransposeType trans = kNoTrans) {
    Operations::Map(Map::kCombine, other.view_.Transposed(trans), view_, 1);
  }
  void CopyFromMat(const Matrix<Real> &other,
                   MatrixTransposeType trans = kNoTrans) {
    if (trans == kTrans) return CopyFromMat(other.Transposed());
    Operations::Upload(other, view_);
  }
  void CopyToMat(Matrix<Real> *other) const {
    Operations::CopyToHost(view_, *other);
  }

  // *this += alpha * other
  void AddMat(Real alpha, const CuMatrixBase &other,
              MatrixTransposeType trans = kNoTrans) {
    Operations::Map(Map::kCombine, other.view_.Transposed(trans), view_, alpha,
                    1);
  }
  // *this = alpha * a * b + beta * *this
  void AddMatMat(Real alpha, const CuMatrixBase &a, MatrixTransposeType trans_a,
                 const CuMatrixBase &b, MatrixTransposeType trans_b,
                 Real beta) {
    Operations::Multiply(alpha, a.view_.Transposed(trans_a),
                         b.view_.Transposed(trans_b), beta, view_);
  }
  // Each row, or column, becomes alpha * v + beta * itself.
  void AddVecToRows(Real alpha, const CuVectorBase<Real> &v, Real beta = 1) {
    Operations::Map(Map::kCombine, AsRows(v), view_, alpha, beta);
  }
  void AddVecToCols(Real alpha, const CuVectorBase<Real> &v, Real beta = 1) {
    Operations::Map(Map::kCombine, AsCols(v), view_, alpha, beta);
  }
  // Scale column, or row, i by element i.
  void MulColsVec(const CuVectorBase<Real> &v) {
    Operations::Map(Map::kMultiply, AsRows(v), view_);
  }
  void MulRowsVec(const CuVectorBase<Real> &v) {
    Operations::Map(Map::kMultiply, AsCols(v), view_);
  }
  void Sigmoid(const CuMatrixBase &from) {
    Operations::Map(Map::kSigmoid, from.view_, view_);
  }
  void Tanh(const CuMatrixBase &from) {
    Operations::Map(Map::kTanh, from.view_, view_);
  }

  Real FrobeniusNorm() const {
    return std::sqrt(
        Operations::ReduceToHost(internal::CuReduction::kDot, view_, view_));
  }
  // Whether the difference's norm is at most `tolerance` times this matrix's.
  bool ApproxEqual(const CuMatrixBase &other, float tolerance = 0.01f) const;

  void Write(std::ostream &os, bool binary) const {
    Matrix<Real>(*this).Write(os, binary);
  }

 protected:
  using Map = internal::CuMap;
  using Operations = internal::CuOperations<Real>;
  using internal::CuElements<Real>::view_;

  CuMatrixBase() = default;
  CuMatrixBase(const CuMatrixBase &) = default;
  CuMatrixBase &operator=(const CuMatrixBase &) = default;
  ~CuMatrixBase() = default;

 private:
  internal::CuView<Real> AsRows(const CuVectorBase<Real> &v) const {
    return v.Elements().Repeated(NumRows());
  }
  internal::CuView<Real> AsCols(const CuVectorBase<Real> &v) const {
    return v.Elements().Repeated(NumCols()).Transposed();
  }
};

// Borrows its elements.
template <typename Real>
class CuSubMatrix : public CuMatrixBase<Real> {
 public:
  CuSubMatrix(const CuMatrixBase<Real> &whole, MatrixIndexT first_row,
              MatrixIndexT rows, MatrixIndexT first_col, MatrixIndexT cols) {
    this->view_ = whole.Elements().Range(first_row, rows, first_col, cols);
  }
  // The caller's own memory, on the selected GPU if there is one.
  CuSubMatrix(const Real *data, MatrixIndexT rows, MatrixIndexT cols,
              MatrixIndexT stride) {
    KALDI_ASSERT(rows >= 0 && cols >= 0 && stride >= cols);
    this->view_ = {const_cast<Real *>(data),    rows, cols, stride, 1,
                   internal::CurrentCuSession()};
  }
  CuSubMatrix(const CuSubMatrix &) = default;
  CuSubMatrix &operator=(const CuSubMatrix &) = delete;
};

template <typename Real>
class CuMatrix : public CuMatrixBase<Real> {
 public:
  CuMatrix() = default;
  CuMatrix(MatrixIndexT rows, MatrixIndexT cols,
           MatrixResizeType type = kSetZero,
           MatrixStrideType stride = kDefaultStride)
      : CuMatrix() {
    Resize(rows, cols, type, stride);
  }
  CuMatrix(const CuMatrixBase<Real> &other,
           MatrixTransposeType trans = kNoTrans)
      : CuMatrix() {
    Assign(other, trans);
  }
  CuMatrix(const CuMatrix &other) : CuMatrix(other, kNoTrans) {}
  explicit CuMatrix(const Matrix<Real> &other,
                    MatrixTransposeType trans = kNoTrans)
      : CuMatrix() {
    Assign(other, trans);
  }
  CuMatrix(CuMatrix &&other) noexcept { Swap(&other); }
  ~CuMatrix() { internal::CuOperations<Real>::Free(this->view_); }

  CuMatrix &operator=(CuMatrix other) {
    Swap(&other);
    return *this;
  }
  CuMatrix &operator=(const Matrix<Real> &other) {
    return *this = CuMatrix(other);
  }

  void Resize(MatrixIndexT rows, MatrixIndexT cols,
              MatrixResizeType type = kSetZero,
              MatrixStrideType stride = kDefaultStride) {
    this->Reallocate(rows, cols, type, stride == kDefaultStride, "CuMatrix");
  }
  void Transpose() { *this = CuMatrix(*this, kTrans); }
  void Swap(CuMatrix *other) noexcept { std::swap(this->view_, other->view_); }
  void Swap(Matrix<Real> *other) {
    *this = std::exchange(*other, Matrix<Real>(*this));
  }
  void Read(std::istream &is, bool binary) {
    Matrix<Real> values;
    values.Read(is, binary);
    *this = values;
  }

 private:
  template <typename Other>
  void Assign(const Other &other, MatrixTransposeType trans) {
    Resize(trans == kTrans ? other.NumCols() : other.NumRows(),
           trans == kTrans ? other.NumRows() : other.NumCols(), kUndefined);
    this->CopyFromMat(other, trans);
  }
};

template <typename Real>
bool CuMatrixBase<Real>::ApproxEqual(const CuMatrixBase &other,
                                     float tolerance) const {
  CuMatrix<Real> difference(*this);
  difference.AddMat(-1, other);
  return difference.FrobeniusNorm() <= tolerance * FrobeniusNorm();
}

// The trace of a * b.
template <typename Real>
Real TraceMatMat(const CuMatrixBase<Real> &a, const CuMatrixBase<Real> &b,
                 MatrixTransposeType trans = kNoTrans) {
  return internal::CuOperations<Real>::ReduceToHost(
      internal::CuReduction::kDot, a.Elements(),
      b.Elements().Transposed(trans).Transposed());
}

template <typename Real>
std::ostream &operator<<(std::ostream &os, const CuMatrixBase<Real> &matrix) {
  matrix.Write(os, false);
  return os;
}

}  // namespace cortado
}  // namespace kaldi
