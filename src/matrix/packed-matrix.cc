#include "matrix/packed-matrix.h"

#include <algorithm>
#include <cmath>

#include "matrix/real-io.h"

namespace kaldi {
inline namespace cortado {

void PackSymmetric(MatrixView<const double> matrix, Span<double> triangle) {
  for (int32 r = 0; r < matrix.rows; ++r)
    std::copy_n(matrix.RowData(r), r + 1, &triangle[TriangleSize(r)]);
}

Matrix<double> UnpackSymmetric(Span<const double> triangle, int32 dim) {
  Matrix<double> matrix(dim, dim);
  const double *value = triangle.data;
  for (int32 r = 0; r < dim; ++r)
    for (int32 c = 0; c <= r; ++c) matrix(r, c) = matrix(c, r) = *value++;
  return matrix;
}

namespace {

size_t NumStored(size_t dim) { return dim * (dim + 1) / 2; }

}  // namespace

template <typename Real>
void ReadSymmetricMatrix(std::istream &is, bool binary, Matrix<Real> *matrix) {
  constexpr const char *kWhat = "a symmetric matrix";
  std::vector<Real> triangle;
  int32 dim = 0;
  if (binary) {
    const bool is_double = internal::ReadRealToken(is, 'P', kWhat);
    dim = ReadCount(is, binary, "dimension");
    internal::ReadBinaryReals(is, is_double, NumStored(dim), &triangle);
  } else {
    internal::ReadBracketedReals(is, kWhat, &triangle);
    while (NumStored(dim) < triangle.size()) ++dim;
    if (NumStored(dim) != triangle.size())
      KALDI_ERR << "Expected the lower triangle of " << kWhat << ", but "
                << triangle.size() << " values do not form one.";
  }
  matrix->Resize(dim, dim);
  const Real *next = triangle.data();
  for (int32 r = 0; r < dim; ++r)
    for (int32 c = 0; c <= r; ++c) (*matrix)(r, c) = (*matrix)(c, r) = *next++;
}

template <typename Real>
void WriteSymmetricMatrix(std::ostream &os, bool binary,
                          const Matrix<Real> &matrix) {
  const int32 dim = matrix.NumRows();
  KALDI_ASSERT(matrix.NumCols() == dim);
  if (binary) {
    internal::WriteRealToken<Real>(os, 'P');
    WriteBasicType(os, binary, dim);
  } else {
    os << (dim == 0 ? "[ " : "[");
  }
  for (int32 r = 0; r < dim; ++r) {
    if (!binary) os << '\n';
    internal::WriteReals(os, binary, matrix.Row(r).Range(0, r + 1));
  }
  if (!binary) os << "]\n";
}

template void ReadSymmetricMatrix(std::istream &, bool, Matrix<float> *);
template void ReadSymmetricMatrix(std::istream &, bool, Matrix<double> *);
template void WriteSymmetricMatrix(std::ostream &, bool, const Matrix<float> &);
template void WriteSymmetricMatrix(std::ostream &, bool,
                                   const Matrix<double> &);

}  // namespace cortado
}  // namespace kaldi
