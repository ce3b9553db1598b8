// Dense linear algebra on host memory, through OpenBLAS. Each call runs on the
// calling thread alone, and any thread may call.

#pragma once

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

// c = alpha * op(a) * op(b) + beta * c. With beta 0, c is not read.
void Gemm(float alpha, MatrixView<const float> a, MatrixTransposeType trans_a,
          MatrixView<const float> b, MatrixTransposeType trans_b, float beta,
          MatrixView<float> c);
void Gemm(double alpha, MatrixView<const double> a, MatrixTransposeType trans_a,
          MatrixView<const double> b, MatrixTransposeType trans_b, double beta,
          MatrixView<double> c);

// a * op(b)
Matrix<double> Product(MatrixView<const double> a, MatrixView<const double> b,
                       MatrixTransposeType trans_b = kNoTrans);
Matrix<double> IdentityMatrix(int32 dim);
// log |det m|, or half the log determinant of m * m' if `m` is not square.
// Minus infinity if that is singular.
double LogAbsDeterminant(MatrixView<const double> m);

// y = alpha * op(a) * x + beta * y
void Gemv(float alpha, MatrixView<const float> a, MatrixTransposeType trans_a,
          Span<const float> x, float beta, Span<float> y);
void Gemv(double alpha, MatrixView<const double> a, MatrixTransposeType trans_a,
          Span<const double> x, double beta, Span<double> y);

float Dot(Span<const float> x, Span<const float> y);
double Dot(Span<const double> x, Span<const double> y);

// y += alpha * x
void Axpy(float alpha, Span<const float> x, Span<float> y);
void Axpy(double alpha, Span<const double> x, Span<double> y);

struct Eigensystem {
  Vector<double> values;   // largest first
  Matrix<double> vectors;  // one per row
};
// Throws if `symmetric` is not finite.
Eigensystem SymmetricEigensystem(MatrixView<const double> symmetric);

// m = u * diag(values) * vt, with min(rows, cols) values, largest first.
struct Svd {
  Matrix<double> u;
  Vector<double> values;
  Matrix<double> vt;
};
Svd SingularValueDecomposition(MatrixView<const double> m);

// Replaces `m` by the lower triangular L with L * L' = m. False if `m` is not
// positive definite.
bool Cholesky(Matrix<double> *m);

// Inverts in place. False if `m` is singular.
bool Invert(Matrix<double> *m);

}  // namespace cortado
}  // namespace kaldi
