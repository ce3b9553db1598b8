#include "feat/convolution.h"

#include <algorithm>

#include "feat/fft-steps.h"

namespace kaldi {
inline namespace cortado {

// The convolutions of blocks overlap and add. Since the filter is real, one
// complex transform takes two blocks, as its real and imaginary parts; and
// exchanging those parts before and after a transform inverts it.
std::vector<float> Convolve(Span<const float> signal,
                            Span<const float> filter) {
  int32 size = 256;  // powers of 4 have the fastest passes
  while (static_cast<size_t>(size) < 2 * filter.size) size *= 4;
  const std::vector<Complex<float>> roots = RootsOfUnity(2 * size);
  const FftSteps fft{size, roots.data()};
  std::vector<Complex<float>> values(size), spare(size);
  const auto transform = [&] {
    for (int32 done = 1; done < size; values.swap(spare))
      done = fft.Pass(done, 0, 1, values.data(), spare.data());
  };
  for (size_t i = 0; i < filter.size; ++i)
    values[i].re = filter[i] / static_cast<float>(size);
  transform();
  const std::vector<Complex<float>> response = values;

  const size_t block = size - filter.size + 1;
  const auto sample = [&](size_t i) { return i < signal.size ? signal[i] : 0; };
  std::vector<float> result(signal.size + block + size);
  for (size_t first = 0; first < signal.size; first += 2 * block) {
    std::fill(values.begin(), values.end(), Complex<float>{});
    for (size_t i = 0; i < block; ++i)
      values[i] = {sample(first + i), sample(first + block + i)};
    transform();
    for (int32 k = 0; k < size; ++k) {
      values[k] = values[k] * response[k];
      std::swap(values[k].re, values[k].im);
    }
    transform();
    for (int32 i = 0; i < size; ++i) {
      result[first + i] += values[i].im;
      result[first + block + i] += values[i].re;
    }
  }
  result.resize(signal.size + filter.size - 1);
  return result;
}

}  // namespace cortado
}  // namespace kaldi
