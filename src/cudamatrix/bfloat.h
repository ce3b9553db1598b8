// BF16, as a type to store in: the upper half of a float. It has 7 bits of
// mantissa but a float's range, so derivatives need no scaling to fit.

#pragma once

#include <cstring>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

struct Bfloat {
  uint16 bits;

  // Rounds to the nearest, and ties to even, on both devices.
  KALDI_HD static Bfloat From(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    Bfloat rounded;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(rounded.bits) : "f"(value));
    return rounded;
#else
    constexpr uint32 kSize = 0x7fffffff, kInfinity = 0x7f800000;
    uint32 word;
    memcpy(&word, &value, sizeof word);
    word =
        (word & kSize) > kInfinity ? kSize : word + 0x7fff + (word >> 16) % 2;
    return {static_cast<uint16>(word >> 16)};
#endif
  }

  KALDI_HD float Value() const {
    const uint32 word = uint32{bits} << 16;
    float value;
    memcpy(&value, &word, sizeof value);
    return value;
  }
};

}  // namespace cortado
}  // namespace kaldi
