// Likelihood ratios from their logarithms, eight at a time and without
// branches.

#pragma once

#include <cmath>

#include "base/kaldi-types.h"
#include "base/wide-floats.h"

namespace kaldi {
inline namespace cortado {

// A likelihood this far below the best adds nothing to it in single precision.
constexpr float kNegligibleLogRatio = -16;

// Replaces x, which is at most 0, by exp(x) to within two units in the last
// place, or by zero if it is negligible. NaN stays NaN. With n as x / log(2)
// rounded, exp(x) is 2^n exp(r) for a small r, and exp(r) is Taylor's series.
[[gnu::always_inline]] inline void Exponentiate(WideFloats *x) {
  using WideBits = uint32 __attribute__((vector_size(sizeof(WideFloats))));
  // Adding this rounds to an integer, and leaves its biased form as an exponent
  // in the lowest bits.
  constexpr float kRounder = 0x1.8p23f + 127;
  // log(2) in two parts, of which the first times n is exact.
  constexpr float kLogTwoHigh = 0x1.62e4p-1f, kLogTwoLow = 0x1.7f7d1cp-20f;
  const WideFloats rounded = *x * static_cast<float>(M_LOG2E) + kRounder,
                   n = rounded - kRounder,
                   r = *x - n * kLogTwoHigh - n * kLogTwoLow, r2 = r * r;
  const WideFloats rest = (1.0f / 2 + r * (1.0f / 6)) +
                          r2 * ((1.0f / 24 + r * (1.0f / 120)) +
                                r2 * (1.0f / 720 + r * (1.0f / 5040)));
  const auto power =
      reinterpret_cast<WideFloats>(reinterpret_cast<WideBits>(rounded) << 23);
  *x = *x <= kNegligibleLogRatio ? WideFloats{} : (1 + (r + r2 * rest)) * power;
}

}  // namespace cortado
}  // namespace kaldi
