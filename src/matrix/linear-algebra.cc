#include "matrix/linear-algebra.h"

#include <cblas.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <mutex>
#include <utility>

// LAPACK's Fortran interface. The length of each character argument comes last.
extern "C" {
void dsyevd_(const char *job, const char *triangle, const int *n, double *a,
             const int *lda, double *values, double *work, const int *lwork,
             int *iwork, const int *liwork, int *info, size_t, size_t);
void dgesvd_(const char *job_u, const char *job_vt, const int *m, const int *n,
             double *a, const int *lda, double *values, double *u,
             const int *ldu, double *vt, const int *ldvt, double *work,
             const int *lwork, int *info, size_t, size_t);
void dpotrf_(const char *triangle, const int *n, double *a, const int *lda,
             int *info, size_t);
void dgesv_(const int *n, const int *nrhs, double *a, const int *lda,
            int *pivots, double *b, const int *ldb, int *info);
}

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int kAskForWorkSize = -1;
// OpenBLAS gives shorter vectors to one thread anyway.
constexpr size_t kLongVector = 10000;

// We share work among threads ourselves, so threads within a call would only
// contend. OpenBLAS has one setting for the process, which may be a host's, so
// it is lowered only while one of these lives. That of a build with OpenMP also
// governs the host's own loops, and is never touched.
class OneBlasThread {
 public:
  explicit OneBlasThread(bool is_needed = true) {
    static const bool may_lower = !std::getenv("OPENBLAS_NUM_THREADS") &&
                                  openblas_get_parallel() == OPENBLAS_THREAD;
    if (!is_needed || !may_lower ||
        (openblas_get_num_threads() == 1 && holders == 0))
      return;
    const std::lock_guard<std::mutex> lock(mutex);
    is_holder_ = true;
    if (holders++ > 0) return;
    hosts_threads = openblas_get_num_threads();
    openblas_set_num_threads(1);
  }
  OneBlasThread(const OneBlasThread &) = delete;
  OneBlasThread &operator=(const OneBlasThread &) = delete;
  ~OneBlasThread() {
    if (!is_holder_) return;
    const std::lock_guard<std::mutex> lock(mutex);
    if (holders == 1) openblas_set_num_threads(hosts_threads);
    --holders;
  }

 private:
  static inline std::mutex mutex;
  static inline std::atomic<int> holders = 0;
  static inline int hosts_threads = 1;
  bool is_holder_ = false;
};

struct Turn {
  std::unique_lock<std::mutex> lock;
  OneBlasThread one_thread = OneBlasThread();
};

// For any routine that uses OpenBLAS's scratch buffers. A build without threads
// may give one buffer to two callers, and does not tell whether it has locks
// against that, so its callers go one at a time.
[[nodiscard]] Turn TakeTurn() {
  static const bool is_serial = openblas_get_parallel() == OPENBLAS_SEQUENTIAL;
  if (!is_serial) return {};
  static std::mutex mutex;
  std::unique_lock<std::mutex> turn(mutex, std::try_to_lock);
  if (turn) return {std::move(turn)};
  turn.lock();
  static bool has_warned = false;
  if (!std::exchange(has_warned, true))
    KALDI_WARN
        << "This OpenBLAS is built without threads, so threads take "
           "turns in it; for speed, use one such as libopenblas0-pthread.";
  return {std::move(turn)};
}

CBLAS_TRANSPOSE ToCblas(MatrixTransposeType trans) {
  return trans == kTrans ? CblasTrans : CblasNoTrans;
}

template <typename T>
int LeadingDimension(MatrixView<T> m) {
  return std::max({m.stride, m.cols, 1});
}

// The rows and columns of op(m).
template <typename T>
std::pair<int32, int32> Shape(MatrixView<T> m, MatrixTransposeType trans) {
  return trans == kTrans ? std::pair(m.cols, m.rows)
                         : std::pair(m.rows, m.cols);
}

template <typename Real>
void ScaleOrZero(Real beta, Span<Real> values) {
  for (Real &value : values) value = beta == 0 ? 0 : beta * value;
}

template <typename Real, typename Routine>
void CallGemm(Routine gemm, Real alpha, MatrixView<const Real> a,
              MatrixTransposeType trans_a, MatrixView<const Real> b,
              MatrixTransposeType trans_b, Real beta, MatrixView<Real> c) {
  const auto [rows, inner] = Shape(a, trans_a);
  KALDI_ASSERT(rows == c.rows && Shape(b, trans_b) == std::pair(inner, c.cols));
  if (c.Empty()) return;
  if (inner == 0) {
    for (int32 r = 0; r < c.rows; ++r) ScaleOrZero(beta, c.Row(r));
    return;
  }
  const auto turn = TakeTurn();
  gemm(CblasRowMajor, ToCblas(trans_a), ToCblas(trans_b), c.rows, c.cols, inner,
       alpha, a.data, LeadingDimension(a), b.data, LeadingDimension(b), beta,
       c.data, LeadingDimension(c));
}

template <typename Real, typename Routine>
void CallGemv(Routine gemv, Real alpha, MatrixView<const Real> a,
              MatrixTransposeType trans_a, Span<const Real> x, Real beta,
              Span<Real> y) {
  KALDI_ASSERT(Shape(a, trans_a) == std::pair(static_cast<int32>(y.size),
                                              static_cast<int32>(x.size)));
  if (beta != 1) ScaleOrZero(beta, y);
  if (a.Empty()) return;
  const auto turn = TakeTurn();
  gemv(CblasRowMajor, ToCblas(trans_a), a.rows, a.cols, alpha, a.data,
       LeadingDimension(a), x.data, 1, 1, y.data, 1);
}

template <typename X, typename Y>
int CommonLength(Span<X> x, Span<Y> y) {
  KALDI_ASSERT(x.size == y.size);
  return static_cast<int>(x.size);
}

Matrix<double> FiniteCopy(MatrixView<const double> m) {
  Matrix<double> copy(m);
  if (!AllFinite(copy.Elements()))
    KALDI_ERR << "Cannot decompose a matrix that holds inf or nan; check the "
                 "input, or lower the learning rate if training diverged.";
  return copy;
}

}  // namespace

void Gemm(float alpha, MatrixView<const float> a, MatrixTransposeType trans_a,
          MatrixView<const float> b, MatrixTransposeType trans_b, float beta,
          MatrixView<float> c) {
  CallGemm(cblas_sgemm, alpha, a, trans_a, b, trans_b, beta, c);
}

void Gemm(double alpha, MatrixView<const double> a, MatrixTransposeType trans_a,
          MatrixView<const double> b, MatrixTransposeType trans_b, double beta,
          MatrixView<double> c) {
  CallGemm(cblas_dgemm, alpha, a, trans_a, b, trans_b, beta, c);
}

void Gemv(float alpha, MatrixView<const float> a, MatrixTransposeType trans_a,
          Span<const float> x, float beta, Span<float> y) {
  CallGemv(cblas_sgemv, alpha, a, trans_a, x, beta, y);
}

void Gemv(double alpha, MatrixView<const double> a, MatrixTransposeType trans_a,
          Span<const double> x, double beta, Span<double> y) {
  CallGemv(cblas_dgemv, alpha, a, trans_a, x, beta, y);
}

float Dot(Span<const float> x, Span<const float> y) {
  const OneBlasThread one_thread(x.size >= kLongVector);
  return cblas_sdot(CommonLength(x, y), x.data, 1, y.data, 1);
}

double Dot(Span<const double> x, Span<const double> y) {
  const OneBlasThread one_thread(x.size >= kLongVector);
  return cblas_ddot(CommonLength(x, y), x.data, 1, y.data, 1);
}

void Axpy(float alpha, Span<const float> x, Span<float> y) {
  const OneBlasThread one_thread(x.size >= kLongVector);
  cblas_saxpy(CommonLength(x, y), alpha, x.data, 1, y.data, 1);
}

void Axpy(double alpha, Span<const double> x, Span<double> y) {
  const OneBlasThread one_thread(x.size >= kLongVector);
  cblas_daxpy(CommonLength(x, y), alpha, x.data, 1, y.data, 1);
}

// LAPACK is column-major, so below it sees the transpose of each matrix.

Eigensystem SymmetricEigensystem(MatrixView<const double> symmetric) {
  const int n = symmetric.rows;
  KALDI_ASSERT(symmetric.cols == n);
  Eigensystem result{Vector<double>(n), FiniteCopy(symmetric)};
  if (n == 0) return result;
  const auto turn = TakeTurn();
  std::vector<double> work(1);
  std::vector<int> integer_work(1);
  int info = 0;
  const auto solve = [&](int work_size, int integer_work_size) {
    dsyevd_("V", "U", &n, result.vectors.Data(), &n, result.values.Data(),
            work.data(), &work_size, integer_work.data(), &integer_work_size,
            &info, 1, 1);
  };
  solve(kAskForWorkSize, kAskForWorkSize);
  work.resize(static_cast<size_t>(work[0]));
  integer_work.resize(integer_work[0]);
  solve(static_cast<int>(work.size()), static_cast<int>(integer_work.size()));
  if (info != 0)
    KALDI_ERR << "The eigenvalues of a matrix of dimension " << n
              << " did not converge.";
  std::reverse(result.values.Data(), result.values.Data() + n);
  for (int r = 0; r < n / 2; ++r) {
    const Span<double> row = result.vectors.Row(r);
    std::swap_ranges(row.begin(), row.end(), result.vectors.RowData(n - 1 - r));
  }
  return result;
}

Svd SingularValueDecomposition(MatrixView<const double> m) {
  const int rank = std::min(m.rows, m.cols);
  Svd result{Matrix<double>(m.rows, rank), Vector<double>(rank),
             Matrix<double>(rank, m.cols)};
  if (rank == 0) return result;
  const auto turn = TakeTurn();
  Matrix<double> copy = FiniteCopy(m);
  std::vector<double> work(1);
  int info = 0;
  const auto solve = [&](int work_size) {
    dgesvd_("S", "S", &m.cols, &m.rows, copy.Data(), &m.cols,
            result.values.Data(), result.vt.Data(), &m.cols, result.u.Data(),
            &rank, work.data(), &work_size, &info, 1, 1);
  };
  solve(kAskForWorkSize);
  work.resize(static_cast<size_t>(work[0]));
  solve(static_cast<int>(work.size()));
  if (info != 0)
    KALDI_ERR << "The singular values of a " << m.rows << " by " << m.cols
              << " matrix did not converge.";
  return result;
}

Matrix<double> Product(MatrixView<const double> a, MatrixView<const double> b,
                       MatrixTransposeType trans_b) {
  Matrix<double> product(a.rows, trans_b == kTrans ? b.rows : b.cols);
  Gemm(1.0, a, kNoTrans, b, trans_b, 0.0, product);
  return product;
}

Matrix<double> IdentityMatrix(int32 dim) {
  Matrix<double> identity(dim, dim);
  for (int32 i = 0; i < dim; ++i) identity(i, i) = 1;
  return identity;
}

double LogAbsDeterminant(MatrixView<const double> m) {
  Matrix<double> square = Product(m, m, kTrans);
  if (!Cholesky(&square)) return -INFINITY;
  double sum = 0;
  for (int32 i = 0; i < square.NumRows(); ++i) sum += std::log(square(i, i));
  return sum;
}

bool Cholesky(Matrix<double> *m) {
  const int n = m->NumRows();
  KALDI_ASSERT(m->NumCols() == n);
  if (n == 0) return true;
  const auto turn = TakeTurn();
  int info = 0;
  dpotrf_("U", &n, m->Data(), &n, &info, 1);
  for (int r = 0; r < n; ++r)
    std::fill_n(m->RowData(r) + r + 1, n - r - 1, 0.0);
  return info == 0 && AllFinite(m->Elements());
}

bool Invert(Matrix<double> *m) {
  const int n = m->NumRows();
  KALDI_ASSERT(m->NumCols() == n);
  if (n == 0) return true;
  const auto turn = TakeTurn();
  Matrix<double> factors = *m, inverse(n, n);
  for (int i = 0; i < n; ++i) inverse(i, i) = 1;
  std::vector<int> pivots(n);
  int info = 0;
  dgesv_(&n, &n, factors.Data(), &n, pivots.data(), inverse.Data(), &n, &info);
  if (info != 0 || !AllFinite(inverse.Elements())) return false;
  *m = std::move(inverse);
  return true;
}

}  // namespace cortado
}  // namespace kaldi
