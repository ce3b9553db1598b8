// IEEE 754 half precision, as a type to store in: arithmetic is in float. It
// has the 10 bits of mantissa that TF32 has, and reaches 65504.

#pragma once

#include <cmath>
#include <cstring>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

struct Half {
  uint16 bits;

  // Rounds to the nearest, and ties to even, on both devices.
  KALDI_HD static Half From(float value) {
#ifdef __CUDA_ARCH__
    Half half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
    return half;
#else
    const uint32 sign = std::signbit(value) ? kSign : 0;
    const float size = std::fabs(value);
    uint32 rest = std::isnan(value) ? kInfinity + 1 : kInfinity;
    if (size < 0x1p16f) {
      // A mantissa that rounds up to 2 carries into the exponent.
      const int exponent = size < 0x1p-14f ? -14 : std::ilogb(size);
      rest = (static_cast<uint32>(exponent + 14) << 10) +
             static_cast<uint32>(std::rint(std::ldexp(size, 10 - exponent)));
    }
    return {static_cast<uint16>(sign | rest)};
#endif
  }

  KALDI_HD float Value() const {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    // Moved into a float's fields, the bits are too small by 2^(127 - 15).
    const uint32 rest = bits & ~kSign, moved = rest << 13;
    float size;
    std::memcpy(&size, &moved, sizeof size);
    size = rest < kInfinity    ? size * 0x1p112f
           : rest == kInfinity ? INFINITY
                               : NAN;
    return (bits & kSign) != 0 ? -size : size;
#endif
  }

 private:
  static constexpr uint32 kSign = 0x8000, kInfinity = 0x7c00;
};

// In 16 bytes, which is what tensor cores are fed at a time.
constexpr int32 kHalvesInAPack = 8;

}  // namespace cortado
}  // namespace kaldi
