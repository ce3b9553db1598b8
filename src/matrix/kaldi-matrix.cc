#include "matrix/kaldi-matrix.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>

#include "matrix/compressed-matrix.h"
#include "matrix/real-io.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

template <typename Real>
Matrix<Real> ReadCompressed(std::istream &is) {
  CompressedMatrix compressed;
  compressed.Read(is, true);
  Matrix<float> matrix(compressed.NumRows(), compressed.NumCols());
  compressed.CopyToMat(matrix);
  if constexpr (std::is_same_v<Real, float>)
    return matrix;
  else
    return Matrix<Real>(matrix.View());
}

template <typename Real>
bool NoneInfiniteOrNan(Span<const Real> values) {
  return std::all_of(values.begin(), values.end(),
                     [](Real value) { return std::isfinite(value); });
}

}  // namespace

template <typename Real>
void Matrix<Real>::CopyFromMat(const Matrix &other) {
  KALDI_ASSERT(other.rows_ == rows_ && other.cols_ == cols_);
  values_ = other.values_;
}

template <typename Real>
Real Matrix<Real>::Sum() const {
  return static_cast<Real>(
      std::accumulate(values_.begin(), values_.end(), 0.0));
}

template <typename Real>
void Matrix<Real>::Resize(int32 rows, int32 cols, MatrixResizeType type) {
  KALDI_ASSERT(rows >= 0 && cols >= 0);
  if (type == kCopyData) {
    Matrix resized(rows, cols);
    for (int32 r = 0; r < std::min(rows, rows_); ++r)
      std::copy_n(RowData(r), std::min(cols, cols_), resized.RowData(r));
    *this = std::move(resized);
    return;
  }
  values_.clear();
  values_.resize(static_cast<size_t>(rows) * cols);  // faster than assign()
  rows_ = rows;
  cols_ = cols;
}

template <typename Real>
void Matrix<Real>::Scale(Real scale) {
  for (Real &value : values_) value *= scale;
}

template <typename Real>
void Matrix<Real>::AddMat(Real alpha, MatrixView<const Real> other) {
  KALDI_ASSERT(other.rows == rows_ && other.cols == cols_);
  for (int32 r = 0; r < rows_; ++r)
    for (int32 c = 0; c < cols_; ++c) (*this)(r, c) += alpha * other(r, c);
}

template <typename Real>
Matrix<Real> Matrix<Real>::Transposed() const {
  constexpr int32 kRowsInCache = 16;
  Matrix result(cols_, rows_);
  for (int32 first = 0; first < rows_; first += kRowsInCache) {
    const int32 end = std::min(rows_, first + kRowsInCache);
    for (int32 c = 0; c < cols_; ++c)
      for (int32 r = first; r < end; ++r) result(c, r) = (*this)(r, c);
  }
  return result;
}

template <typename Real>
void Matrix<Real>::Read(std::istream &is, bool binary) {
  if (binary && Peek(is, binary) == 'C') {
    *this = ReadCompressed<Real>(is);
    return;
  }
  rows_ = cols_ = 0;
  if (binary) {
    const bool is_double = internal::ReadRealToken(is, 'M', "a matrix");
    const int32 rows = ReadCount(is, binary, "number of rows");
    const int32 cols = ReadCount(is, binary, "number of columns");
    internal::ReadBinaryReals(is, is_double, static_cast<size_t>(rows) * cols,
                              &values_);
    if (values_.empty()) return;
    rows_ = rows;
    cols_ = cols;
    return;
  }
  const std::vector<int32> lengths =
      internal::ReadBracketedReals(is, "a matrix", &values_);
  for (size_t r = 1; r < lengths.size(); ++r)
    if (lengths[r] != lengths[0])
      KALDI_ERR << "Row " << r + 1 << " of the matrix has " << lengths[r]
                << " values but the first has " << lengths[0]
                << "; make them equal.";
  rows_ = static_cast<int32>(lengths.size());
  cols_ = lengths.empty() ? 0 : lengths[0];
}

template <typename Real>
void Matrix<Real>::Write(std::ostream &os, bool binary) const {
  // The format's only empty matrix is 0 by 0.
  const bool empty = View().Empty();
  if (binary) {
    internal::WriteRealToken<Real>(os, 'M');
    WriteBasicType(os, binary, empty ? 0 : rows_);
    WriteBasicType(os, binary, empty ? 0 : cols_);
    if (!empty) internal::WriteReals(os, binary, Elements());
    return;
  }
  os << (empty ? " [ " : " [");
  for (int32 r = 0; r < rows_ && !empty; ++r) {
    os << "\n  ";
    internal::WriteReals(os, binary, Row(r));
  }
  os << "]\n";
}

template <typename Real>
Matrix<Real> ObjectRange<Matrix<Real>>::Extract(const Matrix<Real> &matrix,
                                                const std::string &range) {
  std::vector<std::string> parts = Split(range, ",", false);
  if (parts.size() > 2)
    KALDI_ERR << "Invalid range [" << range
              << "]; write [ROWS] or [ROWS,COLUMNS].";
  parts.resize(2);
  const auto rows = internal::ParseIndexRange(parts[0], matrix.NumRows(), true);
  const auto cols =
      internal::ParseIndexRange(parts[1], matrix.NumCols(), false);
  return Matrix<Real>(matrix.View()
                          .RowRange(rows.first, rows.count)
                          .ColRange(cols.first, cols.count));
}

bool AllFinite(Span<const float> values) { return NoneInfiniteOrNan(values); }
bool AllFinite(Span<const double> values) { return NoneInfiniteOrNan(values); }

template class Matrix<float>;
template class Matrix<double>;
template struct ObjectRange<Matrix<float>>;
template struct ObjectRange<Matrix<double>>;

}  // namespace cortado
}  // namespace kaldi
