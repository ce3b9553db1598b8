#pragma once

#include <iosfwd>
#include <string>
#include <vector>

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
