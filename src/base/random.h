// Random numbers that are the same on every platform and on both devices.

#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// 64 well-mixed bits for each (seed, counter): the SplitMix64 generator,
// addressed directly so that parallel threads need no state.
KALDI_HD inline uint64 RandomBits(uint64 seed, uint64 counter) {
  uint64 z = seed + (counter + 1) * 0x9e3779b97f4a7c15ULL;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
  return z ^ (z >> 31);
}

// Uniform in (0, 1), from the top 23 bits.
KALDI_HD inline float UniformFromBits(uint64 bits) {
  return (static_cast<float>(static_cast<uint32>(bits >> 41)) + 0.5f) *
         (1.0f / 8388608.0f);
}

// Standard normal, by the Box-Muller transform.
KALDI_HD inline float GaussFromBits(uint64 bits) {
  return sqrtf(-2.0f * logf(UniformFromBits(bits))) *
         cosf(6.2831853f * UniformFromBits(bits << 23));
}

class Rng {
 public:
  explicit Rng(uint64 seed = 0) : seed_(RandomBits(seed, 0)) {}

  uint64 Bits() { return RandomBits(seed_, counter_++); }
  float Uniform() { return UniformFromBits(Bits()); }
  float Gauss() { return GaussFromBits(Bits()); }
  bool WithProbability(float probability) { return Uniform() < probability; }
  // Moves a weight below `threshold` to it or to zero, keeping its expectation.
  float Pruned(float weight, float threshold) {
    if (fabsf(weight) >= threshold || weight == 0) return weight;
    return WithProbability(fabsf(weight) / threshold)
               ? copysignf(threshold, weight)
               : 0;
  }

  // Uniform over `low` to `high`, both included.
  int32 Int(int32 low, int32 high) {
    const auto count = static_cast<uint64>(int64{high} - low + 1);
    return static_cast<int32>(low + static_cast<int64>(Bits() % count));
  }
  template <typename T>
  void Shuffle(std::vector<T> *items) {
    for (size_t i = items->size(); i > 1; --i)
      std::swap((*items)[i - 1], (*items)[Bits() % i]);
  }

 private:
  uint64 seed_;
  uint64 counter_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
