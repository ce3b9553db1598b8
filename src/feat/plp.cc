#include "feat/plp.h"

#include <algorithm>
#include <cmath>

#include "matrix/linear-algebra.h"

namespace kaldi {
inline namespace cortado {

PlpTransform::PlpTransform(const PlpOptions &options,
                           const std::vector<float> &centres)
    : compress_factor_(options.compress_factor),
      c0_column_(options.htk_compat ? options.num_ceps - 1 : 0) {
  const auto num_filters = static_cast<int32>(centres.size());
  if (options.lpc_order < 1 || options.lpc_order > num_filters + 1 ||
      options.num_ceps < 1 || options.num_ceps > options.lpc_order + 1)
    KALDI_ERR << "--lpc-order must be from 1 to --num-mel-bins plus one, and "
                 "--num-ceps from 1 to --lpc-order plus one.";
  for (const double hertz : centres) {
    const double square = hertz * hertz, rise = square / (square + 1.6e5);
    loudness_.push_back(rise * rise * (square + 1.44e6) / (square + 9.61e6));
  }
  // The inverse cosine transform of a spectrum whose ends repeat the outer
  // filters.
  const int32 last = num_filters + 1;
  autocorrelation_.Resize(options.lpc_order + 1, num_filters);
  for (int32 lag = 0; lag <= options.lpc_order; ++lag)
    for (int32 point = 0; point <= last; ++point)
      autocorrelation_(lag, std::clamp(point - 1, 0, num_filters - 1)) +=
          (point % last == 0 ? 0.5 : 1) * std::cos(M_PI * lag * point / last) /
          last;
  const double lifter = options.cepstral_lifter;
  for (int32 k = 0; k < options.num_ceps; ++k)
    scales_.push_back(
        options.cepstral_scale *
        (lifter == 0 ? 1 : 1 + 0.5 * lifter * std::sin(M_PI * k / lifter)));
}

void PlpTransform::Apply(Span<const float> energies,
                         Span<float> cepstra) const {
  constexpr double kTiniest = 1e-30, kLeastShrinkage = 1e-5;
  std::vector<double> spectrum(energies.size), r(autocorrelation_.NumRows());
  for (size_t m = 0; m < energies.size; ++m)
    spectrum[m] = std::pow(energies[m] * loudness_[m], compress_factor_);
  Gemv(1.0, autocorrelation_, kNoTrans, spectrum, 0.0, r);

  // Levinson-Durbin: a[j] weighs the sample j earlier.
  std::vector<double> a(r.size()), c(scales_.size());
  double error = std::max(r[0], kTiniest);
  for (size_t order = 1; order < r.size(); ++order) {
    double reflection = r[order];
    for (size_t j = 1; j < order; ++j) reflection -= a[j] * r[order - j];
    reflection /= error;
    error *= std::max(1 - reflection * reflection, kLeastShrinkage);
    const std::vector<double> before = a;
    for (size_t j = 1; j < order; ++j) a[j] -= reflection * before[order - j];
    a[order] = reflection;
  }
  c[0] = std::max(std::log(error), 0.0);
  for (size_t k = 1; k < c.size(); ++k) {
    c[k] = a[k];
    for (size_t j = 1; j < k; ++j)
      c[k] +=
          static_cast<double>(k - j) / static_cast<double>(k) * a[j] * c[k - j];
  }
  for (size_t k = 0; k < c.size(); ++k)
    cepstra[(c0_column_ + k) % c.size()] =
        static_cast<float>(scales_[k] * c[k]);
}

}  // namespace cortado
}  // namespace kaldi
