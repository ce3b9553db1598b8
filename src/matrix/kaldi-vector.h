#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "base/kaldi-error.h"
#include "base/span.h"
#include "util/object-format.h"

namespace kaldi {
inline namespace cortado {

// Kaldi's names. Undefined elements of a host matrix or vector are zero too.
using MatrixIndexT = int32;
enum MatrixResizeType { kSetZero, kUndefined, kCopyData };

template <typename Real>
class CuVectorBase;

// Standard normal values, from one sequence for each thread.
template <typename Real>
void FillGaussian(Span<Real> values);

template <typename Real>
class Vector;
template <typename Real>
class Matrix;

// Borrowed elements of a host vector or of a matrix's row. As in Kaldi, it can
// be made from a constant one, and must then not be written through.
template <typename Real>
class SubVector {
 public:
  SubVector(const Real *data, int32 dim)
      : elements_(const_cast<Real *>(data), dim) {}
  SubVector(Span<const Real> elements)
      : SubVector(elements.data, static_cast<int32>(elements.size)) {}
  SubVector(Span<Real> elements) : elements_(elements) {}
  // These three throw if the part lies outside the whole.
  SubVector(const SubVector &whole, int32 first, int32 dim)
      : elements_(whole.elements_.Range(first, dim)) {
    RequirePart(first, dim, whole.Dim());
  }
  SubVector(const Vector<Real> &whole, int32 first, int32 dim)
      : SubVector(SubVector(whole.View()), first, dim) {}
  SubVector(const Matrix<Real> &matrix, int32 row)
      : SubVector(matrix.Row(row)) {
    RequirePart(row, 1, matrix.NumRows());
  }

  int32 Dim() const { return static_cast<int32>(elements_.size); }
  Real *Data() const { return elements_.data; }
  Real &operator()(int32 i) const { return elements_[i]; }
  SubVector Range(int32 first, int32 dim) const { return {*this, first, dim}; }
  Span<const Real> View() const { return elements_; }

 private:
  static void RequirePart(int32 first, int32 count, int32 whole) {
    if (first < 0 || count < 0 || count > whole - first)
      KALDI_ERR << "Cannot take " << count << " from position " << first
                << " of only " << whole << ".";
  }

  Span<Real> elements_;
};

// A host vector of float or double.
template <typename Real>
class Vector {
 public:
  Vector() = default;
  // Filled with zeros.
  explicit Vector(int32 dim, MatrixResizeType = kSetZero) : values_(dim) {}
  template <typename Same>
  explicit Vector(const CuVectorBase<Same> &other) : values_(other.Dim()) {
    other.CopyToVec(this);
  }
  template <typename Other>
  explicit Vector(Span<Other> values) : values_(values.begin(), values.end()) {}
  explicit Vector(const SubVector<Real> &part) : Vector(part.View()) {}

  int32 Dim() const { return static_cast<int32>(values_.size()); }
  // Fills with zeros, but for what kCopyData keeps.
  void Resize(int32 dim, MatrixResizeType type = kSetZero) {
    if (type != kCopyData) values_.clear();
    values_.resize(dim);
  }
  Real *Data() { return values_.data(); }
  const Real *Data() const { return values_.data(); }
  Real &operator()(int32 i) { return values_[i]; }
  const Real &operator()(int32 i) const { return values_[i]; }
  Span<Real> View() { return values_; }
  Span<const Real> View() const { return values_; }
  operator Span<Real>() { return values_; }
  operator Span<const Real>() const { return values_; }

  SubVector<Real> Range(int32 first, int32 dim) const {
    return {*this, first, dim};
  }

  void Set(Real value);
  void SetZero() { Set(0); }
  void SetRandn() { FillGaussian(View()); }
  // Both need this vector's size.
  void CopyFromVec(const Vector &other);
  template <typename Same>
  void CopyFromVec(const CuVectorBase<Same> &other) {
    other.CopyToVec(this);
  }
  void Scale(Real scale);
  // *this += alpha * other
  void AddVec(Real alpha, Span<const Real> other);
  Real Sum() const;

  // Reads either precision.
  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  std::vector<Real> values_;
};

template <typename Real>
using VectorBase = Vector<Real>;

template <typename Real>
struct ObjectRange<Vector<Real>> {
  static Vector<Real> Extract(const Vector<Real> &vector,
                              const std::string &range);
};

}  // namespace cortado
}  // namespace kaldi
