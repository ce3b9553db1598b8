#include "feat/power-spectrum.h"

#include <cmath>

namespace kaldi {
inline namespace cortado {

std::vector<float> RootsOfUnity(int32 size) {
  std::vector<float> roots;
  for (int32 k = 0; k < size; ++k) {
    roots.push_back(static_cast<float>(std::cos(2 * M_PI * k / size)));
    roots.push_back(static_cast<float>(-std::sin(2 * M_PI * k / size)));
  }
  return roots;
}

PowerSpectrum::PowerSpectrum(int32 fft_size)
    : half_size_(fft_size / 2),
      roots_(RootsOfUnity(fft_size)),
      from_(half_size_),
      to_(half_size_) {}

inline PowerSpectrum::Complex PowerSpectrum::Rotate(const Complex &z,
                                                    int32 root) const {
  const float re = roots_[2 * root], im = roots_[2 * root + 1];
  return {z.re * re - z.im * im, z.re * im + z.im * re};
}

void PowerSpectrum::Radix4Pass(int32 done) {
  const int32 quarter = half_size_ / 4, root_step = half_size_ / (2 * done);
  for (int32 group = 0; group < quarter; group += done) {
    for (int32 k = 0; k < done; ++k) {
      const Complex *in = &from_[group + k];
      const Complex a = in[0], b = Rotate(in[quarter], k * root_step),
                    c = Rotate(in[2 * quarter], 2 * k * root_step),
                    d = Rotate(in[3 * quarter], 3 * k * root_step);
      const Complex even_sum{a.re + c.re, a.im + c.im},
          even_gap{a.re - c.re, a.im - c.im};
      const Complex odd_sum{b.re + d.re, b.im + d.im},
          odd_gap{b.re - d.re, b.im - d.im};
      Complex *out = &to_[4 * group + k];
      out[0] = {even_sum.re + odd_sum.re, even_sum.im + odd_sum.im};
      out[done] = {even_gap.re + odd_gap.im, even_gap.im - odd_gap.re};
      out[2 * done] = {even_sum.re - odd_sum.re, even_sum.im - odd_sum.im};
      out[3 * done] = {even_gap.re - odd_gap.im, even_gap.im + odd_gap.re};
    }
  }
}

void PowerSpectrum::GeneralPass(int32 done, int32 radix) {
  const int32 part = half_size_ / radix, merged = done * radix;
  const int32 num_roots = 2 * half_size_, root_step = num_roots / merged;
  for (int32 group = 0; group < part; group += done) {
    for (int32 k = 0; k < merged; ++k) {
      const Complex *in = &from_[group + k % done];
      Complex sum = in[0];
      for (int32 r = 1, root = 0; r < radix; ++r) {
        root += k * root_step;
        if (root >= num_roots) root -= num_roots;
        const Complex term = Rotate(in[r * part], root);
        sum = {sum.re + term.re, sum.im + term.im};
      }
      to_[radix * group + k] = sum;
    }
  }
}

// Pairs of samples are transformed as complex numbers. The spectra of the even
// and odd samples are then separated by symmetry and joined.
void PowerSpectrum::Compute(const Lanes *samples, Lanes *power) {
  for (int32 i = 0; i < half_size_; ++i)
    from_[i] = {samples[2 * i], samples[2 * i + 1]};
  for (int32 done = 1; done < half_size_; from_.swap(to_)) {
    const int32 remaining = half_size_ / done;
    int32 radix = remaining % 4 == 0 ? 4 : 2;
    while (remaining % radix != 0) ++radix;
    if (radix == 4) {
      Radix4Pass(done);
    } else {
      GeneralPass(done, radix);
    }
    done *= radix;
  }
  for (int32 k = 0; k < half_size_; ++k) {
    const Complex &z = from_[k], &mirror = from_[k == 0 ? 0 : half_size_ - k];
    const Complex odd = Rotate({z.im + mirror.im, mirror.re - z.re}, k);
    const Lanes re = z.re + mirror.re + odd.re, im = z.im - mirror.im + odd.im;
    power[k] = 0.25f * (re * re + im * im);
  }
}

}  // namespace cortado
}  // namespace kaldi
