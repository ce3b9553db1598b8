// The power spectra of several frames at once, one in each lane of a vector.

#pragma once

#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

constexpr int32 kNumLanes = 4;
using Lanes = float __attribute__((vector_size(kNumLanes * sizeof(float))));

// exp(-2 pi i k / size) for each k below `size`: real and imaginary parts in
// turn.
std::vector<float> RootsOfUnity(int32 size);

class PowerSpectrum {
 public:
  // Any even size; those with small prime factors are fast.
  explicit PowerSpectrum(int32 fft_size);

  // From fft_size samples to the fft_size / 2 bins below half the sample rate.
  // `power` may be `samples`.
  void Compute(const Lanes *samples, Lanes *power);

 private:
  struct Complex {
    Lanes re, im;
  };
  Complex Rotate(const Complex &z, int32 root) const;
  // One pass of Stockham's FFT, which merges transforms of `done` points.
  void Radix4Pass(int32 done);
  void GeneralPass(int32 done, int32 radix);

  int32 half_size_;
  std::vector<float> roots_;
  std::vector<Complex> from_, to_;
};

}  // namespace cortado
}  // namespace kaldi
