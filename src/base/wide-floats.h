// Eight floats as one value, for the hot loops that compilers do not vectorise.

#pragma once

#include <cstring>

// Also compiles the function for processors with AVX and FMA, which then use
// it.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define KALDI_ALSO_FOR_AVX __attribute__((target_clones("fma", "default")))
#else
#define KALDI_ALSO_FOR_AVX
#endif

namespace kaldi {
inline namespace cortado {

constexpr int kWidth = 8;
using WideFloats = float __attribute__((vector_size(kWidth * sizeof(float))));

// Not returned, since the two builds of a function would return it differently.
inline void LoadWide(const float *values, WideFloats *wide) {
  std::memcpy(wide, values, sizeof(*wide));
}

inline float SumOf(const WideFloats &v) {
  return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
}

}  // namespace cortado
}  // namespace kaldi
