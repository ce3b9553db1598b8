// The power spectra of several frames at once, one in each element of a vector.

#pragma once

#include <vector>

#include "feat/fft-steps.h"

namespace kaldi {
inline namespace cortado {

constexpr int32 kFramesAtOnce = 4;
using PerFrame =
    float __attribute__((vector_size(kFramesAtOnce * sizeof(float))));

class PowerSpectrum {
 public:
  // Any even size; those with small prime factors are fast.
  explicit PowerSpectrum(int32 fft_size);

  // From fft_size samples to the fft_size / 2 bins below half the sample rate.
  // `power` may be `samples`.
  void Compute(const PerFrame *samples, PerFrame *power);

 private:
  std::vector<Complex<float>> roots_;
  std::vector<Complex<PerFrame>> from_, to_;
};

}  // namespace cortado
}  // namespace kaldi
