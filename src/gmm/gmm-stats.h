// Maximum-likelihood training of one mixture, by expectation-maximisation.
//
// Each frame x is shared among the Gaussians by their posteriors p. A Gaussian
// keeps n = sum of p, s = sum of p x, and q = sum of p x^2 for each dimension.
// Apart from a constant, its part of the expected log-likelihood is
//   n log weight - sum over dimensions of
//       (n log variance + (q - 2 mean s + n mean^2) / variance) / 2.
// That is largest at weight = n / (all n), mean = s / n and
// variance = (q - 2 mean s) / n + mean^2, which also holds for a mean that is
// kept. Raising it raises the likelihood of the data by at least as much.

#pragma once

#include <string>

#include "gmm/diag-gmm.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

// Which parameters to train, as the bits that files store.
enum GmmFlags : uint16 {
  kGmmMeans = 1,
  kGmmVariances = 2,
  kGmmWeights = 4,
  kGmmTransitions = 8,
  kGmmAll = 15
};
// From letters among "mvwt".
uint16 ParseGmmFlags(const std::string &letters);

struct GmmUpdateOptions {
  float min_gaussian_weight = 1e-5f;
  float min_gaussian_occupancy = 10;
  double min_variance = 0.001;
  bool remove_low_count_gaussians = true;

  void Register(OptionsItf *options);
};

class GmmStats {
 public:
  GmmStats() = default;
  GmmStats(int32 num_gauss, int32 dim, uint16 flags = kGmmAll);

  double Count() const { return counts_.Sum(); }

  // One posterior for each Gaussian, each multiplied by `weight`.
  void Accumulate(Span<const float> frame, Span<const float> posteriors,
                  float weight = 1);
  void Accumulate(Span<const float> frame, int32 gaussian, double weight);
  // A row of posteriors for each frame. Their sums are single precision, so
  // give a few hundred at a time.
  void AccumulateRows(MatrixView<const float> frames,
                      MatrixView<const float> posteriors);
  // Throws if the sizes differ.
  void Add(const GmmStats &other);

  // Returns the gain in the expected log-likelihood. The dimension may change
  // if both means and variances are updated.
  double Update(const GmmUpdateOptions &options, uint16 flags,
                DiagGmm *gmm) const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  uint16 flags_ = 0;  // what may be updated
  Vector<double> counts_;
  Matrix<double> sums_, squares_;
};

}  // namespace cortado
}  // namespace kaldi
