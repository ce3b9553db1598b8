#pragma once

#include <type_traits>

#include "base/span.h"

namespace kaldi {
inline namespace cortado {

enum MatrixTransposeType { kNoTrans, kTrans };

// A borrowed row-major matrix, in host or device memory.
template <typename T>
struct MatrixView {
  T *data = nullptr;
  int32 rows = 0;
  int32 cols = 0;
  int32 stride = 0;  // elements from one row to the next

  MatrixView() = default;
  KALDI_HD MatrixView(T *first, int32 num_rows, int32 num_cols,
                      int32 row_stride)
      : data(first), rows(num_rows), cols(num_cols), stride(row_stride) {}
  KALDI_HD MatrixView(T *first, int32 num_rows, int32 num_cols)
      : MatrixView(first, num_rows, num_cols, num_cols) {}
  template <typename U, typename = std::enable_if_t<std::is_same_v<T, const U>>>
  KALDI_HD MatrixView(MatrixView<U> other)
      : MatrixView(other.data, other.rows, other.cols, other.stride) {}

  KALDI_HD T *RowData(int32 r) const {
    return data + static_cast<int64>(r) * stride;
  }
  KALDI_HD T &operator()(int32 r, int32 c) const { return RowData(r)[c]; }
  KALDI_HD Span<T> Row(int32 r) const {
    return {RowData(r), static_cast<size_t>(cols)};
  }
  KALDI_HD MatrixView RowRange(int32 first, int32 count) const {
    return {RowData(first), count, cols, stride};
  }
  KALDI_HD MatrixView ColRange(int32 first, int32 count) const {
    return {data + first, rows, count, stride};
  }
  KALDI_HD bool Empty() const { return rows == 0 || cols == 0; }
};

}  // namespace cortado
}  // namespace kaldi
