#include "matrix/kaldi-vector.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "base/random.h"
#include "matrix/real-io.h"

namespace kaldi {
inline namespace cortado {

template <typename Real>
void Vector<Real>::Set(Real value) {
  std::fill(values_.begin(), values_.end(), value);
}

template <typename Real>
void FillGaussian(Span<Real> values) {
  static std::atomic<uint64> num_threads{0};
  thread_local Rng rng(2 * num_threads++ + (sizeof(Real) > 4));
  for (Real &value : values) value = rng.Gauss();
}
template void FillGaussian(Span<float>);
template void FillGaussian(Span<double>);

template <typename Real>
void Vector<Real>::CopyFromVec(const Vector &other) {
  KALDI_ASSERT(other.Dim() == Dim());
  values_ = other.values_;
}

template <typename Real>
void Vector<Real>::Scale(Real scale) {
  for (Real &value : values_) value *= scale;
}

template <typename Real>
void Vector<Real>::AddVec(Real alpha, Span<const Real> other) {
  KALDI_ASSERT(other.size == values_.size());
  for (size_t i = 0; i < other.size; ++i) values_[i] += alpha * other[i];
}

template <typename Real>
Real Vector<Real>::Sum() const {
  return static_cast<Real>(
      std::accumulate(values_.begin(), values_.end(), 0.0));
}

template <typename Real>
void Vector<Real>::Read(std::istream &is, bool binary) {
  if (binary) {
    const bool is_double = internal::ReadRealToken(is, 'V', "a vector");
    internal::ReadBinaryReals(is, is_double, ReadCount(is, binary, "dimension"),
                              &values_);
  } else if (internal::ReadBracketedReals(is, "a vector", &values_).size() >
             1) {
    KALDI_ERR << "Expected a vector, on one line, but found a matrix.";
  }
}

template <typename Real>
void Vector<Real>::Write(std::ostream &os, bool binary) const {
  if (binary) {
    internal::WriteRealToken<Real>(os, 'V');
    WriteBasicType(os, binary, Dim());
  } else {
    os << " [ ";
  }
  internal::WriteReals(os, binary, View());
  if (!binary) os << "]\n";
}

template <typename Real>
Vector<Real> ObjectRange<Vector<Real>>::Extract(const Vector<Real> &vector,
                                                const std::string &range) {
  const auto [first, count] =
      internal::ParseIndexRange(range, vector.Dim(), true);
  return Vector<Real>(vector.View().Range(first, count));
}

template class Vector<float>;
template class Vector<double>;
template struct ObjectRange<Vector<float>>;
template struct ObjectRange<Vector<double>>;

}  // namespace cortado
}  // namespace kaldi
