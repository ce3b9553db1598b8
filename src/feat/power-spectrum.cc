#include "feat/power-spectrum.h"

#include <cmath>

namespace kaldi {
inline namespace cortado {

std::vector<Complex<float>> RootsOfUnity(int32 size) {
  std::vector<Complex<float>> roots(size);
  for (int32 k = 0; k < size; ++k)
    roots[k] = {static_cast<float>(std::cos(2 * M_PI * k / size)),
                static_cast<float>(-std::sin(2 * M_PI * k / size))};
  return roots;
}

PowerSpectrum::PowerSpectrum(int32 fft_size)
    : roots_(RootsOfUnity(fft_size)), from_(fft_size / 2), to_(fft_size / 2) {}

void PowerSpectrum::Compute(const PerFrame *samples, PerFrame *power) {
  const FftSteps fft{static_cast<int32>(from_.size()), roots_.data()};
  for (int32 i = 0; i < fft.num_points; ++i)
    from_[i] = {samples[2 * i], samples[2 * i + 1]};
  for (int32 done = 1; done < fft.num_points; from_.swap(to_))
    done = fft.Pass(done, 0, 1, from_.data(), to_.data());
  for (int32 bin = 0; bin < fft.num_points; ++bin)
    power[bin] = fft.Power(from_.data(), bin);
}

}  // namespace cortado
}  // namespace kaldi
