// The steps of a real FFT, for either device. Pairs of samples are transformed
// as complex numbers by Stockham's algorithm, each pass of which merges
// transforms of `done` points from one array into another.

#pragma once

#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// Real is float, or a vector of floats from different frames.
template <typename Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;

  KALDI_HD Complex operator+(const Complex &z) const {
    return {re + z.re, im + z.im};
  }
  KALDI_HD Complex operator-(const Complex &z) const {
    return {re - z.re, im - z.im};
  }
  KALDI_HD Complex operator*(Complex<float> z) const {
    return {re * z.re - im * z.im, re * z.im + im * z.re};
  }
};

// exp(-2 pi i k / size) for each k below `size`.
std::vector<Complex<float>> RootsOfUnity(int32 size);

struct FftSteps {
  int32 num_points;             // half the number of samples
  const Complex<float> *roots;  // RootsOfUnity(2 * num_points)

  // Passes of radix 4 come first, so in them `done` is a power of two.
  KALDI_HD int32 NextRadix(int32 done) const {
    const int32 remaining = num_points / done;
    int32 radix = remaining % 4 == 0 ? 4 : 2;
    while (remaining % radix != 0) ++radix;
    return radix;
  }

  // Does butterflies `first`, `first + step` and so on of a pass.
  template <typename Real>
  KALDI_HD void Radix4Pass(int32 done, int32 first, int32 step,
                           const Complex<Real> *from, Complex<Real> *to) const {
    const int32 quarter = num_points / 4, root_step = num_points / (2 * done);
    for (int32 i = first; i < quarter; i += step) {
      const int32 k = i & (done - 1), root = k * root_step;
      const Complex<Real> a = from[i], b = from[i + quarter] * roots[root],
                          c = from[i + 2 * quarter] * roots[2 * root],
                          d = from[i + 3 * quarter] * roots[3 * root];
      const Complex<Real> turned{b.im - d.im, d.re - b.re};
      Complex<Real> *out = to + 4 * i - 3 * k;
      out[0] = (a + c) + (b + d);
      out[done] = (a - c) + turned;
      out[2 * done] = (a + c) - (b + d);
      out[3 * done] = (a - c) - turned;
    }
  }

  // Does outputs `first`, `first + step` and so on of a pass.
  template <typename Real>
  KALDI_HD void GeneralPass(int32 done, int32 radix, int32 first, int32 step,
                            const Complex<Real> *from,
                            Complex<Real> *to) const {
    const int32 part = num_points / radix, merged = done * radix;
    const int32 num_roots = 2 * num_points, root_step = num_roots / merged;
    for (int32 i = first; i < num_points; i += step) {
      const int32 k = i % merged;
      const Complex<Real> *in = from + i / merged * done + k % done;
      Complex<Real> sum = in[0];
      for (int32 r = 1, root = 0; r < radix; ++r) {
        root += k * root_step;
        if (root >= num_roots) root -= num_roots;
        sum = sum + in[r * part] * roots[root];
      }
      to[i] = sum;
    }
  }

  // Does a share of the next pass, and returns the new `done`.
  template <typename Real>
  KALDI_HD int32 Pass(int32 done, int32 first, int32 step,
                      const Complex<Real> *from, Complex<Real> *to) const {
    const int32 radix = NextRadix(done);
    if (radix == 4) {
      Radix4Pass(done, first, step, from, to);
    } else {
      GeneralPass(done, radix, first, step, from, to);
    }
    return done * radix;
  }

  // Separates the spectra of the even and odd samples by symmetry, and joins
  // them.
  template <typename Real>
  KALDI_HD Real Power(const Complex<Real> *transformed, int32 bin) const {
    const Complex<Real> z = transformed[bin],
                        mirror = transformed[bin == 0 ? 0 : num_points - bin];
    const Complex<Real> sum =
        Complex<Real>{z.re + mirror.re, z.im - mirror.im} +
        Complex<Real>{z.im + mirror.im, mirror.re - z.re} * roots[bin];
    return 0.25f * (sum.re * sum.re + sum.im * sum.im);
  }
};

}  // namespace cortado
}  // namespace kaldi
