#pragma once

#include <type_traits>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// Borrowed contiguous elements, in host or device memory.
template <typename T>
struct Span {
  T *data = nullptr;
  size_t size = 0;

  Span() = default;
  KALDI_HD Span(T *first, size_t count) : data(first), size(count) {}
  template <typename U, typename = std::enable_if_t<std::is_same_v<T, const U>>>
  KALDI_HD Span(Span<U> other) : data(other.data), size(other.size) {}
  Span(std::vector<std::remove_const_t<T>> &values)
      : data(values.data()), size(values.size()) {}
  template <typename U, typename = std::enable_if_t<std::is_same_v<T, const U>>>
  Span(const std::vector<U> &values)
      : data(values.data()), size(values.size()) {}

  KALDI_HD T &operator[](size_t i) const { return data[i]; }
  KALDI_HD bool Empty() const { return size == 0; }
  KALDI_HD Span Range(size_t first, size_t count) const {
    return {data + first, count};
  }
  KALDI_HD T *begin() const { return data; }
  KALDI_HD T *end() const { return data + size; }
};

}  // namespace cortado
}  // namespace kaldi
