// What CuMatrix and CuVector are made of: strided elements that know which
// selection of the GPU they belong to, and the few operations that cover both.
// On the GPU all of it runs on the legacy default stream, so it is ordered with
// the caller's own kernels on default streams.

#pragma once

#include "device/stream.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

namespace internal {

// Of the present selection, or 0 for the CPU.
int32 CurrentCuSession();
// Throws if that selection has ended.
const Stream &CuStream(int32 session);

template <typename Real>
struct CuView {
  Real *data = nullptr;
  int32 rows = 0, cols = 0;
  int32 row_step = 0, col_step = 1;
  int32 session = 0;

  KALDI_HD Real &operator()(int32 r, int32 c) const {
    return data[int64{r} * row_step + int64{c} * col_step];
  }
  int64 Size() const { return int64{rows} * cols; }
  CuView Transposed(MatrixTransposeType trans = kTrans) const {
    return trans == kTrans
               ? CuView{data, cols, rows, col_step, row_step, session}
               : *this;
  }
  // Of a single row.
  CuView Repeated(int32 count) const {
    return {data, count, cols, 0, col_step, session};
  }
  CuView Range(int32 first_row, int32 num_rows, int32 first_col,
               int32 num_cols) const {
    KALDI_ASSERT(first_row >= 0 && num_rows >= 0 &&
                 num_rows <= rows - first_row);
    KALDI_ASSERT(first_col >= 0 && num_cols >= 0 &&
                 num_cols <= cols - first_col);
    return {data + int64{first_row} * row_step + int64{first_col} * col_step,
            num_rows,
            num_cols,
            row_step,
            col_step,
            session};
  }
};

// For each element y, from its counterpart x and two numbers a and b.
enum class CuMap {
  kSet,      // a
  kShift,    // y + a
  kCombine,  // a * x + b * y; with b = 0, y is not read
  kMultiply,
  kDivide,  // y by x
  kFloor,
  kCeiling,
  kPower,  // of x, with a
  kExp,
  kLog,
  kSigmoid,
  kTanh,  // of x
};
enum class CuReduction { kSum, kDot, kMax, kMin };

// Each throws if sizes or sessions differ. For float and double.
template <typename Real>
struct CuOperations {
  using View = CuView<Real>;

  // Uninitialised, on the selected GPU if there is one.
  static View Allocate(int32 rows, int32 cols, bool pads_rows,
                       const char *owner);
  static void Free(const View &view) noexcept;
  // `view` has adjacent columns.
  static void Upload(MatrixView<const Real> host, const View &view);
  static void CopyToHost(const View &view, MatrixView<Real> host);
  static Real ElementToHost(const View &view, int32 r, int32 c);

  static void Map(CuMap map, const View &x, const View &y, Real a = 0,
                  Real b = 0);
  static Real ReduceToHost(CuReduction reduction, const View &x, const View &y);
  // c = alpha * a * b + beta * c
  static void Multiply(Real alpha, const View &a, const View &b, Real beta,
                       const View &c);
};

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
