// Perceptual linear prediction (Hermansky, 1990), from the energies of mel
// filters.

#pragma once

#include <vector>

#include "feat/feature-options.h"
#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

class PlpTransform {
 public:
  // `centres` are those of the filters, in Hz. Throws if the options make no
  // sense.
  PlpTransform(const PlpOptions &options, const std::vector<float> &centres);

  void Apply(Span<const float> energies, Span<float> cepstra) const;

 private:
  float compress_factor_;
  int32 c0_column_;
  std::vector<double> loudness_;  // of each filter, for one intensity
  Matrix<double>
      autocorrelation_;         // a row for each lag, a column for each filter
  std::vector<double> scales_;  // of each coefficient
};

}  // namespace cortado
}  // namespace kaldi
