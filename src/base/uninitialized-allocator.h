#pragma once

#include <memory>
#include <utility>
#include <vector>

namespace kaldi {
inline namespace cortado {

// Leaves the new elements of a vector unwritten, as they are about to be
// filled.
template <typename T>
struct UninitializedAllocator : std::allocator<T> {
  template <typename U>
  struct rebind {
    using other = UninitializedAllocator<U>;
  };
  template <typename U>
  void construct(U * /*place*/) {}
  template <typename U, typename Value>
  void construct(U *place, Value &&value) {
    ::new (static_cast<void *>(place)) U(std::forward<Value>(value));
  }
};

template <typename T>
using UninitializedVector = std::vector<T, UninitializedAllocator<T>>;

}  // namespace cortado
}  // namespace kaldi
