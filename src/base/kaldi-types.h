// Scalar types and the marker for code that is compiled for both devices.

#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define KALDI_HD __host__ __device__
#else
#define KALDI_HD
#endif

namespace kaldi {
inline namespace cortado {

using int8 = std::int8_t;
using int16 = std::int16_t;
using int32 = std::int32_t;
using int64 = std::int64_t;
using uint8 = std::uint8_t;
using uint16 = std::uint16_t;
using uint32 = std::uint32_t;
using uint64 = std::uint64_t;
using BaseFloat = float;

// For `value` >= 0 and `divisor` > 0.
template <typename Int>
KALDI_HD constexpr Int DivideRoundingUp(Int value, Int divisor) {
  return (value + divisor - 1) / divisor;
}

// Rounds towards minus infinity; `divisor` > 0.
template <typename Int>
KALDI_HD constexpr Int DivideRoundingDown(Int value, Int divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

template <typename Int>
KALDI_HD constexpr Int RoundUpToMultiple(Int value, Int step) {
  return DivideRoundingUp(value, step) * step;
}

}  // namespace cortado
}  // namespace kaldi
