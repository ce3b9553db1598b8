// The log of how much likelier a test vector is to be of an enrolled speaker
// than of any other.
//
// In one dimension of the model's space, a speaker whose n vectors average e
// gives the test value t the mean m = e * n psi / (1 + n psi) and the variance
// v = 1 + psi / (1 + n psi). Anyone else gives it 0 and w = 1 + psi. So the log
// of the ratio is
//   (log (w / v) - m m / v) / 2 + t * m / v + t t * (1 / w - 1 / v) / 2,
// and a score is the dot product of the speaker's coefficients with the test
// vector's powers.

#pragma once

#include "speaker/plda.h"

namespace kaldi {
inline namespace cortado {

struct PldaScoringOptions {
  bool normalize_length = true;
  bool simple_length_normalization = false;

  void Register(OptionsItf *options);
};

// For the mean of `count` vectors. Both throw if the dimension is not the
// model's.
Vector<double> EnrolmentCoefficients(const PldaScoringOptions &options,
                                     const Plda &plda, Span<const float> mean,
                                     int32 count);
Vector<double> TestPowers(const PldaScoringOptions &options, const Plda &plda,
                          Span<const float> vector);

// Scores all pairs of one recording's vectors, for diarization.
class DensePldaScorer {
 public:
  // The vectors and the model are first projected on the recording's principal
  // components: those that hold `target_energy` of its variance, and one more.
  // With 1 they are left as they are.
  DensePldaScorer(const PldaScoringOptions &options, Plda plda,
                  float target_energy);

  Matrix<float> Scores(const std::vector<Vector<float>> &vectors) const;

 private:
  Matrix<double> PrincipalComponents(
      const std::vector<Vector<float>> &vectors) const;

  const PldaScoringOptions options_;
  const Plda plda_;
  const PldaCovariances covariances_;
  const float target_energy_;
};

}  // namespace cortado
}  // namespace kaldi
