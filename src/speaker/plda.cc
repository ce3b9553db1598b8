#include "speaker/plda.h"

#include <cmath>

#include "base/io-funcs.h"
#include "matrix/covariances.h"

namespace kaldi {
inline namespace cortado {

namespace {

// From the space of a model's transform to that of the vectors.
PldaCovariances Unmapped(const Plda &plda, const PldaCovariances &mapped) {
  Matrix<double> inverse = plda.transform;
  if (!Invert(&inverse))
    KALDI_ERR << "The PLDA model's transform is singular; estimate it again.";
  return {MappedCovariance(inverse, mapped.within),
          MappedCovariance(inverse, mapped.between)};
}

// In one dimension, a speaker whose n vectors average u lies at y, with mean
// u * n psi / (1 + n psi) and variance psi / (1 + n psi). The new B is the
// expected y y' of a speaker. The new W is the expected (x - y) (x - y)' of a
// vector, whose sum is the scatter about u plus n (u - y) (u - y)'.
PldaCovariances Reestimate(const Plda &plda, const SpeakerStats &stats,
                           const Matrix<double> &centred_means) {
  const int32 dim = plda.Dim(), num_speakers = stats.counts.Dim();
  PldaCovariances sums{MappedCovariance(plda.transform, stats.within_scatter),
                       {dim, dim}};
  Matrix<double> points = Product(centred_means, plda.transform, kTrans),
                 errors = points;
  for (int32 s = 0; s < num_speakers; ++s) {
    const double n = stats.counts(s);
    for (int32 d = 0; d < dim; ++d) {
      const double variance = plda.psi(d) / (1 + n * plda.psi(d));
      points(s, d) *= n * variance;
      errors(s, d) = std::sqrt(n) * (errors(s, d) - points(s, d));
      sums.between(d, d) += variance;
      sums.within(d, d) += n * variance;
    }
  }
  Gemm(1.0, points, kTrans, points, kNoTrans, 1.0, sums.between);
  Gemm(1.0, errors, kTrans, errors, kNoTrans, 1.0, sums.within);
  sums.between.Scale(1.0 / num_speakers);
  sums.within.Scale(1 / stats.counts.Sum());
  return Unmapped(plda, sums);
}

}  // namespace

Plda::Plda(Vector<double> global_mean, const PldaCovariances &covariances)
    : mean(std::move(global_mean)) {
  Matrix<double> whitening = covariances.within;
  if (!Cholesky(&whitening) || !Invert(&whitening))
    KALDI_ERR
        << "The vectors do not vary within speakers in all directions; give "
           "more, or reduce their dimension with ivector-compute-lda.";
  Eigensystem eigen = JointDiagonalization(whitening, covariances.between);
  transform = std::move(eigen.vectors);
  psi = std::move(eigen.values);
  for (double &value : psi.View()) value = std::max(value, 0.0);
}

PldaCovariances Plda::Covariances() const {
  PldaCovariances mapped{IdentityMatrix(Dim()), {Dim(), Dim()}};
  for (int32 d = 0; d < Dim(); ++d) mapped.between(d, d) = psi(d);
  return Unmapped(*this, mapped);
}

void Plda::Smooth(double factor) {
  for (int32 d = 0; d < Dim(); ++d) {
    const double within = 1 + factor * psi(d);
    psi(d) /= within;
    for (double &value : transform.Row(d)) value /= std::sqrt(within);
  }
}

void Plda::Read(std::istream &is, bool binary) {
  ExpectToken(is, binary, "<Plda>");
  mean.Read(is, binary);
  transform.Read(is, binary);
  psi.Read(is, binary);
  ExpectToken(is, binary, "</Plda>");
  if (Dim() == 0 || transform.NumRows() != Dim() ||
      transform.NumCols() != Dim() || psi.Dim() != Dim() ||
      !AllFinite(mean.View()) || !AllFinite(transform.Elements()) ||
      !AllFinite(psi.View()) ||
      *std::min_element(psi.View().begin(), psi.View().end()) < 0)
    KALDI_ERR << "The PLDA model is damaged; estimate it again.";
}

void Plda::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<Plda>");
  mean.Write(os, binary);
  transform.Write(os, binary);
  psi.Write(os, binary);
  WriteToken(os, binary, "</Plda>");
}

Plda EstimatePlda(const SpeakerStats &stats, int32 num_iterations) {
  const int32 dim = stats.Dim(), num_speakers = stats.counts.Dim();
  stats.RequireVectors(dim + 1);
  Vector<double> mean(dim);
  for (int32 s = 0; s < num_speakers; ++s)
    mean.AddVec(1.0 / num_speakers, stats.means.Row(s));
  Matrix<double> centred_means = stats.means;
  for (int32 s = 0; s < num_speakers; ++s)
    Axpy(-1.0, mean, centred_means.Row(s));
  Plda plda(mean, {IdentityMatrix(dim), IdentityMatrix(dim)});
  for (int32 i = 0; i < num_iterations; ++i)
    plda = Plda(mean, Reestimate(plda, stats, centred_means));
  return plda;
}

void PldaAdaptationOptions::Register(OptionsItf *options) {
  options->Register("mean-diff-scale", &mean_diff_scale,
                    "How much the shift of the mean counts as variance");
  options->Register("within-covar-scale", &within_covar_scale,
                    "Share of the excess variance to add within speakers");
  options->Register("between-covar-scale", &between_covar_scale,
                    "Share of the excess variance to add between speakers");
}

Plda AdaptPlda(const PldaAdaptationOptions &options, const Plda &plda,
               const SpeakerStats &stats) {
  KALDI_ASSERT(stats.counts.Dim() == 1 && stats.Dim() == plda.Dim());
  for (const float scale : {options.mean_diff_scale, options.within_covar_scale,
                            options.between_covar_scale})
    if (!(scale >= 0 && std::isfinite(scale)))
      KALDI_ERR << "--mean-diff-scale, --within-covar-scale and "
                   "--between-covar-scale must be finite and not negative.";
  Matrix<double> observed = stats.within_scatter;
  observed.Scale(1 / stats.counts(0));
  Vector<double> shift(stats.means.Row(0));
  shift.AddVec(-1, plda.mean);
  AddOuterProduct(options.mean_diff_scale, shift, &observed);

  PldaCovariances covariances = plda.Covariances();
  Matrix<double> total = covariances.within;
  total.AddMat(1, covariances.between);
  const Matrix<double> whitening = InverseRoot(total, 0);
  // The excess over 1 where the total is the identity, mapped back by its root.
  const Matrix<double> excess = MappedCovariance(
      Product(total, whitening),
      MapEigenvalues(MappedCovariance(whitening, observed),
                     [](double value) { return std::max(value - 1, 0.0); }));
  covariances.within.AddMat(options.within_covar_scale, excess);
  covariances.between.AddMat(options.between_covar_scale, excess);
  return {Vector<double>(stats.means.Row(0)), covariances};
}

}  // namespace cortado
}  // namespace kaldi
