#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "base/span.h"
#include "util/object-format.h"

namespace kaldi {
inline namespace cortado {

// A host vector of float or double.
template <typename Real>
class Vector {
 public:
  Vector() = default;
  // Filled with zeros.
  explicit Vector(int32 dim) : values_(dim) {}
  template <typename Other>
  explicit Vector(Span<Other> values) : values_(values.begin(), values.end()) {}

  int32 Dim() const { return static_cast<int32>(values_.size()); }
  // Fills with zeros.
  void Resize(int32 dim) { values_.assign(dim, 0); }
  Real *Data() { return values_.data(); }
  const Real *Data() const { return values_.data(); }
  Real &operator()(int32 i) { return values_[i]; }
  const Real &operator()(int32 i) const { return values_[i]; }
  Span<Real> View() { return values_; }
  Span<const Real> View() const { return values_; }
  operator Span<Real>() { return values_; }
  operator Span<const Real>() const { return values_; }

  void Set(Real value);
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
struct ObjectRange<Vector<Real>> {
  static Vector<Real> Extract(const Vector<Real> &vector,
                              const std::string &range);
};

}  // namespace cortado
}  // namespace kaldi
