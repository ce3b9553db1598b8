// The power spectra of several frames at once, one in each lane of a vector.

#pragma once

#include <vector>

#include "feat/fft-steps.h"

namespace kaldi {
inline namespace cortado {

constexpr int32 kNumLanes = 4;
using Lanes = float __attribute__((vector_size(kNumLanes * sizeof(float))));

class PowerSpectrum {
 public:
  // Any even size; those with small prime factors are fast.
  explicit PowerSpectrum(int32 fft_size);

  // From fft_size samples to the fft_size / 2 bins below half the sample rate.
  // `power` may be `samples`.
  void Compute(const Lanes *samples, Lanes *power);

 private:
  std::vector<Complex<float>> roots_;
  std::vector<Complex<Lanes>> from_, to_;
};

}  // namespace cortado
}  // namespace kaldi
