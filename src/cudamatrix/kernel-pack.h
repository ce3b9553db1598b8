// Lets one kernel body handle one float at a time, or four with wide loads.

#pragma once

#include <cstdint>
#include <type_traits>

#include "cudamatrix/half.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

template <int kWidth>
struct alignas(kWidth * sizeof(Half)) HalfPack {
  Half halves[kWidth];

  KALDI_HD static HalfPack Load(const Half *from) {
    return *reinterpret_cast<const HalfPack *>(from);
  }
};

template <int kWidth>
struct alignas(kWidth * sizeof(float)) Pack {
  float lanes[kWidth];

  KALDI_HD static Pack Load(const float *from) {
    return *reinterpret_cast<const Pack *>(from);
  }
  KALDI_HD static Pack Load(const Half *from) {
    const auto stored = HalfPack<kWidth>::Load(from);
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
  KALDI_HD void Store(Half *to) const {
    HalfPack<kWidth> stored;
    for (int i = 0; i < kWidth; ++i) stored.halves[i] = Half::From(lanes[i]);
    *reinterpret_cast<HalfPack<kWidth> *>(to) = stored;
  }
  KALDI_HD void AddScaled(float scale, const Pack &other) {
    for (int i = 0; i < kWidth; ++i) lanes[i] += scale * other[i];
  }
  KALDI_HD float &operator[](int i) { return lanes[i]; }
  KALDI_HD float operator[](int i) const { return lanes[i]; }
};

// Whether every row is a whole number of aligned Pack<4>. True if empty.
KALDI_HD inline bool HoldsWidePacks(MatrixView<const float> matrix) {
  return matrix.cols % 4 == 0 && matrix.stride % 4 == 0 &&
         reinterpret_cast<std::uintptr_t>(matrix.data) % sizeof(Pack<4>) == 0;
}

}  // namespace cortado
}  // namespace kaldi
