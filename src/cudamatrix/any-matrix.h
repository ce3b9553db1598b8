// A view whose type of element is known only when it is used.

#pragma once

#include <type_traits>

#include "base/kaldi-error.h"
#include "cudamatrix/bfloat.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

class Stream;

// How numbers are stored. Trained networks run in halves, and training in
// bfloats.
enum class Element { kFloat, kHalf, kBfloat };

constexpr int32 BytesOf(Element element) {
  return element == Element::kFloat ? 4 : 2;
}

// Of floats or bfloats. It does not record whether they may be written, so
// functions name the matrices that they write.
struct AnyMatrix {
  void *data = nullptr;
  int32 rows = 0, cols = 0, stride = 0;
  Element element = Element::kFloat;

  AnyMatrix() = default;
  AnyMatrix(void *first, int32 num_rows, int32 num_cols, int32 row_stride,
            Element type)
      : data(first),
        rows(num_rows),
        cols(num_cols),
        stride(row_stride),
        element(type) {}
  template <typename T>
  AnyMatrix(MatrixView<T> view)
      : AnyMatrix(const_cast<std::remove_const_t<T> *>(view.data), view.rows,
                  view.cols, view.stride, ElementOf(view.data)) {}

  KALDI_HD bool Empty() const { return rows == 0 || cols == 0; }

  // T must be the element's type.
  template <typename T>
  KALDI_HD MatrixView<T> As() const {
    return {static_cast<T *>(data), rows, cols, stride};
  }
  // Calls `use` with As<float>() or As<Bfloat>().
  template <typename Use>
  void Visit(const Use &use) const {
    KALDI_ASSERT(element != Element::kHalf);
    element == Element::kFloat ? use(As<float>()) : use(As<Bfloat>());
  }

  // The same memory, from its start, in another shape.
  AnyMatrix Reshaped(int32 new_rows, int32 new_cols, int32 new_stride) const {
    return {data, new_rows, new_cols, new_stride, element};
  }
  AnyMatrix FirstCols(int32 count) const {
    return Reshaped(rows, count, stride);
  }
  AnyMatrix RowRange(int32 first, int32 count) const {
    return {
        static_cast<char *>(data) + int64{first} * stride * BytesOf(element),
        count, cols, stride, element};
  }

  // Whether all rows start on a multiple of `count` elements.
  bool IsAlignedTo(int32 count) const {
    return stride % count == 0 && reinterpret_cast<std::uintptr_t>(data) %
                                          (count * BytesOf(element)) ==
                                      0;
  }
  // Whether they are also whole packs of that many. True if empty.
  bool HoldsPacksOf(int32 count) const {
    return cols % count == 0 && IsAlignedTo(count);
  }

 private:
  static Element ElementOf(const float *) { return Element::kFloat; }
  static Element ElementOf(const Bfloat *) { return Element::kBfloat; }
};

// Copies between matrices of one size and any elements.
void Convert(const Stream &stream, AnyMatrix from, AnyMatrix to);

}  // namespace cortado
}  // namespace kaldi
