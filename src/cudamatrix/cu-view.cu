#include "cudamatrix/cu-view.h"

#include <cmath>
#include <mutex>

#include "cudamatrix/blas.h"
#include "cudamatrix/device-matrix.h"
#include "device/gpu-session.h"
#include "device/kernel.h"
#include "matrix/linear-algebra.h"

namespace kaldi {
inline namespace cortado {

namespace internal {

namespace {

struct GpuContext {
  const Stream stream{LegacyStream()};
  std::mutex blas_mutex;
  std::unique_ptr<Blas> blas;
};

// Made on first use, and gone at the shutdown.
GpuContext &ContextOf(int32 session) {
  static std::mutex mutex;
  static GpuContext *context = nullptr;
  GpuSession(session).Require();
  const std::lock_guard<std::mutex> lock(mutex);
  if (!context) {
    context = new GpuContext;
    CuDevice::Instantiate().AtShutdown(
        [] { delete std::exchange(context, nullptr); });
  }
  return *context;
}

template <typename Real>
const Stream &StreamOfBoth(const CuView<Real> &x, const CuView<Real> &y) {
  CuStream(x.session);
  const Stream &stream = CuStream(y.session);
  if (x.session != y.session)
    KALDI_ERR
        << "One operand was made before the GPU was selected; select it first.";
  return stream;
}

void CheckSize(int32 rows, int32 cols, int32 other_rows, int32 other_cols) {
  if ((rows != other_rows || cols != other_cols) &&
      (int64{rows} * cols != 0 || int64{other_rows} * other_cols != 0))
    KALDI_ERR << "Operands of " << rows << " by " << cols << " and "
              << other_rows << " by " << other_cols << " do not match.";
}

template <typename Real>
KALDI_HD Real Mapped(CuMap map, Real x, Real y, Real a, Real b) {
  switch (map) {
    case CuMap::kSet:
      return a;
    case CuMap::kShift:
      return y + a;
    case CuMap::kCombine:
      return b == 0 ? a * x : a * x + b * y;
    case CuMap::kMultiply:
      return y * x;
    case CuMap::kDivide:
      return y / x;
    case CuMap::kFloor:
      return x < a ? a : x;
    case CuMap::kCeiling:
      return x > a ? a : x;
    case CuMap::kPower:
      return std::pow(x, a);
    case CuMap::kExp:
      return std::exp(x);
    case CuMap::kLog:
      return std::log(x);
    case CuMap::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case CuMap::kTanh:
      return std::tanh(x);
  }
  return y;
}

KALDI_HD double Neutral(CuReduction reduction) {
  return reduction == CuReduction::kMax   ? -HUGE_VAL
         : reduction == CuReduction::kMin ? HUGE_VAL
                                          : 0;
}

KALDI_HD double Joined(CuReduction reduction, double a, double b) {
  return reduction == CuReduction::kMax   ? fmax(a, b)
         : reduction == CuReduction::kMin ? fmin(a, b)
                                          : a + b;
}

// As BLAS takes it: one of its steps must be 1.
template <typename Real>
std::pair<MatrixView<Real>, MatrixTransposeType> AsOperand(
    const CuView<Real> &view) {
  if (view.col_step == 1 && view.row_step >= view.cols)
    return {{view.data, view.rows, view.cols, view.row_step}, kNoTrans};
  return {{view.data, view.cols, view.rows, view.col_step}, kTrans};
}

void MultiplyOnGpu(float alpha, const CuView<float> &a, const CuView<float> &b,
                   float beta, const CuView<float> &c) {
  GpuContext &context = ContextOf(c.session);
  const std::lock_guard<std::mutex> lock(context.blas_mutex);
  if (!context.blas)
    context.blas = std::make_unique<Blas>(context.stream,
                                          CuDevice::WantsTensorFloat32()
                                              ? MatmulPrecision::kTensorFloat32
                                              : MatmulPrecision::kFloat32);
  const auto left = AsOperand(a), right = AsOperand(b);
  context.blas->Gemm(alpha, left.first, left.second, right.first, right.second,
                     beta, {c.data, c.rows, c.cols, c.row_step});
}

// No network multiplies doubles, so a thread for each result will do.
void MultiplyOnGpu(double alpha, const CuView<double> &a,
                   const CuView<double> &b, double beta,
                   const CuView<double> &c) {
  KALDI_FOR_EACH(
      CuStream(c.session), c.rows, c.cols, (int32 row, int32 col) {
        double sum = 0;
        for (int32 k = 0; k < a.cols; ++k) sum += a(row, k) * b(k, col);
        c(row, col) = Mapped(CuMap::kCombine, sum, c(row, col), alpha, beta);
      });
}

template <typename Real>
void Transfer(const Stream &stream, MatrixView<const Real> from,
              MatrixView<Real> to) {
  constexpr int32 kFloats = std::is_same_v<Real, double> ? 2 : 1;
  CheckSize(from.rows, from.cols, to.rows, to.cols);
  if (from.Empty()) return;
  kaldi::Upload(stream,
                {reinterpret_cast<const float *>(from.data), from.rows,
                 kFloats * from.cols, kFloats * from.stride},
                {reinterpret_cast<float *>(to.data), to.rows, kFloats * to.cols,
                 kFloats * to.stride});
}

}  // namespace

int32 CurrentCuSession() { return CuDevice::Instantiate().Session(); }

const Stream &CuStream(int32 session) {
  static const Stream *const cpu = new Stream;
  return session == 0 ? *cpu : ContextOf(session).stream;
}

template <typename Real>
CuView<Real> CuOperations<Real>::Allocate(int32 rows, int32 cols,
                                          bool pads_rows, const char *owner) {
  KALDI_ASSERT(rows >= 0 && cols >= 0);
  View view{nullptr, rows,
            cols,    pads_rows ? AlignedStride(cols) : cols,
            1,       CurrentCuSession()};
  if (view.Size() > 0)
    view.data = static_cast<Real *>(
        CuStream(view.session)
            .Allocate(sizeof(Real) * rows * view.row_step, owner));
  return view;
}

template <typename Real>
void CuOperations<Real>::Free(const View &view) noexcept {
  if (view.data && (view.session == 0 || view.session == CurrentCuSession()))
    CuStream(view.session).Free(view.data);
}

template <typename Real>
void CuOperations<Real>::Upload(MatrixView<const Real> host, const View &view) {
  Transfer<Real>(CuStream(view.session), host,
                 {view.data, view.rows, view.cols, view.row_step});
}

template <typename Real>
void CuOperations<Real>::CopyToHost(const View &view, MatrixView<Real> host) {
  const Stream &stream = CuStream(view.session);
  Transfer<Real>(stream, {view.data, view.rows, view.cols, view.row_step},
                 host);
  stream.Wait();
}

template <typename Real>
Real CuOperations<Real>::ElementToHost(const View &view, int32 r, int32 c) {
  Real value = 0;
  CopyToHost(view.Range(r, 1, c, 1), {&value, 1, 1});
  return value;
}

template <typename Real>
void CuOperations<Real>::Map(CuMap map, const View &x, const View &y, Real a,
                             Real b) {
  CheckSize(x.rows, x.cols, y.rows, y.cols);
  if (y.Size() == 0) return;
  if (x.data == y.data &&
      (x.row_step != y.row_step || x.col_step != y.col_step) && y.rows > 1)
    KALDI_ERR
        << "An operand overlaps the result in another order; copy it first.";
  const Stream &stream = StreamOfBoth(x, y);
  KALDI_FOR_EACH(
      stream, y.rows, y.cols,
      (int32 r, int32 c) { y(r, c) = Mapped(map, x(r, c), y(r, c), a, b); });
}

template <typename Real>
Real CuOperations<Real>::ReduceToHost(CuReduction reduction, const View &x,
                                      const View &y) {
  constexpr int64 kMostParts = 8192;
  CheckSize(x.rows, x.cols, y.rows, y.cols);
  double result = Neutral(reduction);
  const int64 size = x.Size(), count = std::min(size, kMostParts);
  if (size == 0) return static_cast<Real>(result);
  const Stream &stream = StreamOfBoth(x, y);
  const DeviceBuffer<double> buffer(stream, count, "CuMatrix");
  double *const parts = buffer.Data();
  KALDI_FOR_EACH(
      stream, 1, static_cast<int32>(count), (int32, int32 part) {
        double value = Neutral(reduction);
        for (int64 i = part; i < size; i += count) {
          const auto r = static_cast<int32>(i / x.cols),
                     c = static_cast<int32>(i % x.cols);
          value = Joined(
              reduction, value,
              double{x(r, c)} * (reduction == CuReduction::kDot ? y(r, c) : 1));
        }
        parts[part] = value;
      });
  for (const double part : buffer.ToHost())
    result = Joined(reduction, result, part);
  return static_cast<Real>(result);
}

template <typename Real>
void CuOperations<Real>::Multiply(Real alpha, const View &a, const View &b,
                                  Real beta, const View &c) {
  CheckSize(a.rows, b.cols, c.rows, c.cols);
  if (a.cols != b.rows)
    KALDI_ERR << "Cannot multiply " << a.cols << " columns by " << b.rows
              << " rows.";
  if (c.Size() == 0) return;
  if (a.cols == 0)
    return beta == 0 ? Map(CuMap::kSet, c, c)
                     : Map(CuMap::kCombine, c, c, beta);
  if (c.data == a.data || c.data == b.data)
    KALDI_ERR << "A product cannot overwrite its operand; copy it first.";
  StreamOfBoth(a, b);
  if (StreamOfBoth(a, c).OnGpu()) return MultiplyOnGpu(alpha, a, b, beta, c);
  const auto left = AsOperand(a), right = AsOperand(b);
  Gemm(alpha, left.first, left.second, right.first, right.second, beta,
       MatrixView<Real>(c.data, c.rows, c.cols, c.row_step));
}

template struct CuOperations<float>;
template struct CuOperations<double>;

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
