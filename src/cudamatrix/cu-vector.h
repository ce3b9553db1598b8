// The basics of Kaldi's CuVector. It lives on the GPU that is selected when it
// is made, or else on the host; using it after that GPU's shutdown throws.

#pragma once

#include <utility>

#include "base/kaldi-common.h"
#include "cudamatrix/cu-view.h"
#include "device/cu-device.h"
#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

template <typename Real>
class CuSubVector;

namespace internal {

// An element that can be read and assigned. Each use is a transfer or a launch.
template <typename Real>
class CuElement {
 public:
  explicit CuElement(const CuView<Real> &view) : view_(view) {}
  CuElement(const CuElement &) = default;

  operator Real() const {
    return CuOperations<Real>::ElementToHost(view_, 0, 0);
  }
  CuElement &operator=(const CuElement &other) { return *this = Real{other}; }
  CuElement &operator=(Real value) {
    CuOperations<Real>::Map(CuMap::kSet, view_, view_, value);
    return *this;
  }
  void operator+=(Real value) {
    CuOperations<Real>::Map(CuMap::kShift, view_, view_, value);
  }
  void operator-=(Real value) { *this += -value; }

 private:
  CuView<Real> view_;
};

// What vectors and matrices both have.
template <typename Real>
class CuElements {
 public:
  const CuView<Real> &Elements() const { return view_; }
  Real *Data() { return CheckedData(); }
  const Real *Data() const { return CheckedData(); }

  void SetZero() { Set(0); }
  void Set(Real value) { Apply(CuMap::kSet, value); }
  void SetRandn() {
    Matrix<Real> values(view_.rows, view_.cols);
    values.SetRandn();
    Operations::Upload(values, view_);
  }
  void Add(Real value) { Apply(CuMap::kShift, value); }
  void Scale(Real value) { Apply(CuMap::kCombine, value); }
  void ApplyExp() { Apply(CuMap::kExp); }
  void ApplyLog() { Apply(CuMap::kLog); }
  void ApplyPow(Real power) { Apply(CuMap::kPower, power); }
  void ApplyFloor(Real floor) { Apply(CuMap::kFloor, floor); }
  void ApplyCeiling(Real ceiling) { Apply(CuMap::kCeiling, ceiling); }
  void MulElements(const CuElements &other) {
    Operations::Map(CuMap::kMultiply, other.view_, view_);
  }
  void DivElements(const CuElements &other) {
    Operations::Map(CuMap::kDivide, other.view_, view_);
  }

  Real Sum() const {
    return Operations::ReduceToHost(CuReduction::kSum, view_, view_);
  }
  Real Max() const {
    return Operations::ReduceToHost(CuReduction::kMax, view_, view_);
  }
  Real Min() const {
    return Operations::ReduceToHost(CuReduction::kMin, view_, view_);
  }

 protected:
  using Operations = CuOperations<Real>;

  CuElements() = default;
  CuElements(const CuElements &) = default;
  CuElements &operator=(const CuElements &) = default;
  ~CuElements() = default;

  // For owners of the memory.
  void Reallocate(int32 rows, int32 cols, MatrixResizeType type, bool pads_rows,
                  const char *owner) {
    if (type != kCopyData) Operations::Free(std::exchange(view_, {}));
    const CuView<Real> old = std::exchange(
        view_, Operations::Allocate(rows, cols, pads_rows, owner));
    if (type != kUndefined) SetZero();
    rows = std::min(rows, old.rows);
    cols = std::min(cols, old.cols);
    Operations::Map(CuMap::kCombine, old.Range(0, rows, 0, cols),
                    view_.Range(0, rows, 0, cols), 1);
    Operations::Free(old);
  }

  CuView<Real> view_;

 private:
  void Apply(CuMap map, Real value = 0) {
    Operations::Map(map, view_, view_, value);
  }
  Real *CheckedData() const {
    if (view_.data) CuStream(view_.session);
    return view_.data;
  }
};

}  // namespace internal

template <typename Real>
class CuVectorBase : public internal::CuElements<Real> {
 public:
  MatrixIndexT Dim() const { return view_.cols; }
  internal::CuElement<Real> operator()(MatrixIndexT i) {
    return internal::CuElement<Real>(view_.Range(0, 1, i, 1));
  }
  Real operator()(MatrixIndexT i) const {
    return Operations::ElementToHost(view_, 0, i);
  }
  CuSubVector<Real> Range(MatrixIndexT first, MatrixIndexT count) const {
    return {*this, first, count};
  }

  void CopyFromVec(const CuVectorBase &other) { AddVec(1, other, 0); }
  void CopyFromVec(const Vector<Real> &other) {
    Operations::Upload({other.Data(), 1, other.Dim()}, view_);
  }
  void CopyToVec(Vector<Real> *other) const {
    Operations::CopyToHost(view_, {other->Data(), 1, other->Dim()});
  }

  // *this = alpha * other + beta * *this, and likewise for the rest.
  void AddVec(Real alpha, const CuVectorBase &other, Real beta = 1) {
    Operations::Map(internal::CuMap::kCombine, other.view_, view_, alpha, beta);
  }
  void AddMatVec(Real alpha, const CuMatrixBase<Real> &m,
                 MatrixTransposeType trans, const CuVectorBase &v, Real beta) {
    Operations::Multiply(alpha, v.view_,
                         m.Elements().Transposed(trans).Transposed(), beta,
                         view_);
  }
  // The sum of the rows, and that of the columns.
  void AddRowSumMat(Real alpha, const CuMatrixBase<Real> &m, Real beta = 1) {
    AddSum(alpha, m, kTrans, beta);
  }
  void AddColSumMat(Real alpha, const CuMatrixBase<Real> &m, Real beta = 1) {
    AddSum(alpha, m, kNoTrans, beta);
  }

  void Write(std::ostream &os, bool binary) const {
    Vector<Real>(*this).Write(os, binary);
  }

 protected:
  using Operations = internal::CuOperations<Real>;
  using internal::CuElements<Real>::view_;

  CuVectorBase() = default;
  CuVectorBase(const CuVectorBase &) = default;
  CuVectorBase &operator=(const CuVectorBase &) = default;
  ~CuVectorBase() = default;

 private:
  void AddSum(Real alpha, const CuMatrixBase<Real> &m,
              MatrixTransposeType trans, Real beta);
};

// Borrows its elements.
template <typename Real>
class CuSubVector : public CuVectorBase<Real> {
 public:
  CuSubVector(const CuVectorBase<Real> &whole, MatrixIndexT first,
              MatrixIndexT count) {
    this->view_ =
        whole.Elements().Range(0, whole.Elements().rows, first, count);
  }
  CuSubVector(const CuMatrixBase<Real> &matrix, MatrixIndexT row) {
    this->view_ = matrix.Elements().Range(row, 1, 0, matrix.NumCols());
  }
  CuSubVector(const CuSubVector &) = default;
  CuSubVector &operator=(const CuSubVector &) = delete;
};

template <typename Real>
class CuVector : public CuVectorBase<Real> {
 public:
  CuVector() = default;
  explicit CuVector(MatrixIndexT dim, MatrixResizeType type = kSetZero) {
    Resize(dim, type);
  }
  CuVector(const CuVectorBase<Real> &other)
      : CuVector(other.Dim(), kUndefined) {
    this->CopyFromVec(other);
  }
  CuVector(const CuVector &other)
      : CuVector(static_cast<const CuVectorBase<Real> &>(other)) {}
  explicit CuVector(const Vector<Real> &other)
      : CuVector(other.Dim(), kUndefined) {
    this->CopyFromVec(other);
  }
  CuVector(CuVector &&other) noexcept { Swap(&other); }
  ~CuVector() { internal::CuOperations<Real>::Free(this->view_); }

  CuVector &operator=(CuVector other) {
    Swap(&other);
    return *this;
  }
  CuVector &operator=(const Vector<Real> &other) {
    return *this = CuVector(other);
  }

  void Resize(MatrixIndexT dim, MatrixResizeType type = kSetZero) {
    this->Reallocate(1, dim, type, false, "CuVector");
  }
  void Swap(CuVector *other) noexcept { std::swap(this->view_, other->view_); }
  void Swap(Vector<Real> *other) {
    *this = std::exchange(*other, Vector<Real>(*this));
  }
  void Read(std::istream &is, bool binary) {
    Vector<Real> values;
    values.Read(is, binary);
    *this = values;
  }
};

template <typename Real>
void CuVectorBase<Real>::AddSum(Real alpha, const CuMatrixBase<Real> &m,
                                MatrixTransposeType trans, Real beta) {
  CuVector<Real> ones(trans == kTrans ? m.NumRows() : m.NumCols(), kUndefined);
  ones.Set(1);
  AddMatVec(alpha, m, trans, ones, beta);
}

template <typename Real>
Real VecVec(const CuVectorBase<Real> &a, const CuVectorBase<Real> &b) {
  return internal::CuOperations<Real>::ReduceToHost(internal::CuReduction::kDot,
                                                    a.Elements(), b.Elements());
}

template <typename Real>
std::ostream &operator<<(std::ostream &os, const CuVectorBase<Real> &vector) {
  vector.Write(os, false);
  return os;
}

}  // namespace cortado
}  // namespace kaldi
