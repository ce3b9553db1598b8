// Lets one kernel body handle one number at a time, or several with wide
// loads. Arithmetic is in float, however they are stored.

#pragma once

#include <cstdint>
#include <type_traits>

#include "cudamatrix/bfloat.h"
#include "cudamatrix/half.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

// `Short` is Half or Bfloat.
template <int kWidth, typename Short = Half>
struct alignas(kWidth * sizeof(Short)) HalfPack {
  Short halves[kWidth];

  KALDI_HD static HalfPack Load(const Short *from) {
    return *reinterpret_cast<const HalfPack *>(from);
  }
};

// As many as fill the widest load.
template <typename T>
constexpr int kWidestPack = 16 / sizeof(T);

template <int kWidth>
struct alignas(kWidth * sizeof(float)) Pack {
  float elements[kWidth];

  KALDI_HD static Pack Load(const float *from) {
    return *reinterpret_cast<const Pack *>(from);
  }
  template <typename Short>
  KALDI_HD static Pack Load(const Short *from) {
    const auto stored = HalfPack<kWidth, Short>::Load(from);
    Pack pack;
    for (int i = 0; i < kWidth; ++i) pack[i] = stored.halves[i].Value();
    return pack;
  }
  KALDI_HD static Pack Filled(float value) {
    Pack pack;
    for (int i = 0; i < kWidth; ++i) pack[i] = value;
    return pack;
  }
  KALDI_HD void Store(float *to) const {
    *reinterpret_cast<Pack *>(to) = *this;
  }
  template <typename Short>
  KALDI_HD void Store(Short *to) const {
    HalfPack<kWidth, Short> stored;
    for (int i = 0; i < kWidth; ++i)
      stored.halves[i] = Short::From(elements[i]);
    *reinterpret_cast<HalfPack<kWidth, Short> *>(to) = stored;
  }
  KALDI_HD void AddScaled(float scale, const Pack &other) {
    for (int i = 0; i < kWidth; ++i) elements[i] += scale * other[i];
  }
  KALDI_HD float &operator[](int i) { return elements[i]; }
  KALDI_HD float operator[](int i) const { return elements[i]; }
};

// Whether every row is a whole number of aligned Pack<4>. True if empty.
KALDI_HD inline bool HoldsWidePacks(MatrixView<const float> matrix) {
  return matrix.cols % 4 == 0 && matrix.stride % 4 == 0 &&
         reinterpret_cast<std::uintptr_t>(matrix.data) % sizeof(Pack<4>) == 0;
}

}  // namespace cortado
}  // namespace kaldi
