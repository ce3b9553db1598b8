#include "speaker/plda-scoring.h"

#include <cmath>

#include "matrix/covariances.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Maps a mean of `count` vectors to the model's space. There its variances are
// psi + 1 / count, and its squares divided by those should average 1.
Vector<double> Normalized(const PldaScoringOptions &options, const Plda &plda,
                          Span<const float> vector, int32 count) {
  RequireDim(vector, plda.Dim(), "the PLDA model");
  Vector<double> centred(vector), mapped(plda.Dim());
  centred.AddVec(-1, plda.mean);
  Gemv(1.0, plda.transform, kNoTrans, centred, 0.0, mapped);
  double squares = 0;
  for (int32 d = 0; d < plda.Dim(); ++d)
    squares +=
        mapped(d) * mapped(d) /
        (options.simple_length_normalization ? 1 : plda.psi(d) + 1.0 / count);
  if (options.normalize_length && squares > 0)
    mapped.Scale(std::sqrt(plda.Dim() / squares));
  return mapped;
}

Matrix<float> ScoresOfPairs(const PldaScoringOptions &options, const Plda &plda,
                            const std::vector<Vector<float>> &vectors) {
  const auto count = static_cast<int32>(vectors.size());
  Matrix<double> coefficients(count, 1 + 2 * plda.Dim()), powers = coefficients;
  for (int32 i = 0; i < count; ++i) {
    Axpy(1.0, EnrolmentCoefficients(options, plda, vectors[i], 1),
         coefficients.Row(i));
    Axpy(1.0, TestPowers(options, plda, vectors[i]), powers.Row(i));
  }
  return Matrix<float>(Product(coefficients, powers, kTrans).View());
}

}  // namespace

void PldaScoringOptions::Register(OptionsItf *options) {
  options->Register("normalize-length", &normalize_length,
                    "Scale each vector to the length that the model expects");
  options->Register(
      "simple-length-normalization", &simple_length_normalization,
      "Take that to be the square root of the dimension, in the model's space");
}

Vector<double> EnrolmentCoefficients(const PldaScoringOptions &options,
                                     const Plda &plda, Span<const float> mean,
                                     int32 count) {
  if (count < 1)
    KALDI_ERR << "The number of utterances is " << count
              << "; give those that ivector-mean writes.";
  const Vector<double> enrolled = Normalized(options, plda, mean, count);
  Vector<double> coefficients(1 + 2 * plda.Dim());
  for (int32 d = 0; d < plda.Dim(); ++d) {
    const double doubt = plda.psi(d) / (1 + count * plda.psi(d)),
                 m = enrolled(d) * count * doubt, v = 1 + doubt,
                 w = 1 + plda.psi(d);
    coefficients(0) += (std::log(w / v) - m * m / v) / 2;
    coefficients(1 + 2 * d) = m / v;
    coefficients(2 + 2 * d) = (1 / w - 1 / v) / 2;
  }
  return coefficients;
}

Vector<double> TestPowers(const PldaScoringOptions &options, const Plda &plda,
                          Span<const float> vector) {
  const Vector<double> test = Normalized(options, plda, vector, 1);
  Vector<double> powers(1 + 2 * plda.Dim());
  powers(0) = 1;
  for (int32 d = 0; d < plda.Dim(); ++d) {
    powers(1 + 2 * d) = test(d);
    powers(2 + 2 * d) = test(d) * test(d);
  }
  return powers;
}

DensePldaScorer::DensePldaScorer(const PldaScoringOptions &options, Plda plda,
                                 float target_energy)
    : options_(options),
      plda_(std::move(plda)),
      covariances_(plda_.Covariances()),
      target_energy_(target_energy) {
  if (!(target_energy >= 0 && target_energy <= 1))
    KALDI_ERR << "--target-energy must be from 0 to 1.";
}

Matrix<double> DensePldaScorer::PrincipalComponents(
    const std::vector<Vector<float>> &vectors) const {
  SpeakerAccumulator all;
  for (const Vector<float> &vector : vectors) all.Add("", vector);
  const Eigensystem eigen = SymmetricEigensystem(all.Finish().within_scatter);
  const double wanted = target_energy_ * eigen.values.Sum();
  int32 count = 1;
  for (double held = 0; held <= wanted && count < plda_.Dim(); ++count)
    held += eigen.values(count - 1);
  return Matrix<double>(eigen.vectors.View().RowRange(0, count));
}

Matrix<float> DensePldaScorer::Scores(
    const std::vector<Vector<float>> &vectors) const {
  constexpr float kAllEnergy = 0.998f;
  if (target_energy_ >= kAllEnergy)
    return ScoresOfPairs(options_, plda_, vectors);
  RequireDim(vectors.at(0), plda_.Dim(), "the PLDA model");
  const Matrix<double> components = PrincipalComponents(vectors);
  const auto project = [&](const Vector<double> &vector) {
    Vector<double> projected(components.NumRows());
    Gemv(1.0, components, kNoTrans, vector, 0.0, projected);
    return projected;
  };
  std::vector<Vector<float>> projected;
  projected.reserve(vectors.size());
  for (const Vector<float> &vector : vectors)
    projected.emplace_back(project(Vector<double>(vector.View())).View());
  const Plda reduced(project(plda_.mean),
                     {MappedCovariance(components, covariances_.within),
                      MappedCovariance(components, covariances_.between)});
  return ScoresOfPairs(options_, reduced, projected);
}

}  // namespace cortado
}  // namespace kaldi
