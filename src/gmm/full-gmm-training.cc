#include "gmm/full-gmm-training.h"

#include <numeric>

#include "base/io-funcs.h"
#include "matrix/covariances.h"
#include "matrix/packed-matrix.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr uint16 kShape = kGmmMeans | kGmmVariances;

int32 NumPowers(int32 dim) { return 1 + dim + TriangleSize(dim); }

void SetPowers(Span<const float> x, float *powers) {
  *powers++ = 1;
  powers = std::copy(x.begin(), x.end(), powers);
  for (size_t a = 0; a < x.size; ++a)
    for (size_t b = 0; b <= a; ++b) *powers++ = x[a] * x[b];
}

// With precision P and mean m, the log of the weighted density is
//   log weight + (log det P - dim log 2 pi - m' P m) / 2 + x' P m - x' P x / 2,
// and the last term has each product off the diagonal twice.
Vector<double> Coefficients(const FullGmm &gmm, int32 g) {
  const int32 dim = gmm.means.NumCols();
  Vector<double> coefficients(NumPowers(dim));
  const Span<double> linear = coefficients.View().Range(1, dim);
  Gemv(1.0, gmm.precisions[g], kNoTrans, gmm.means.Row(g), 0.0, linear);
  coefficients(0) = std::log(gmm.weights(g)) +
                    (LogAbsDeterminant(gmm.precisions[g]) -
                     dim * std::log(2 * M_PI) - Dot(gmm.means.Row(g), linear)) /
                        2;
  double *next = linear.end();
  for (int32 a = 0; a < dim; ++a)
    for (int32 b = 0; b <= a; ++b)
      *next++ = gmm.precisions[g](a, b) * (a == b ? -0.5 : -1);
  return coefficients;
}

// The listed Gaussians, which may repeat, with their weights as they are.
FullGmm Picked(const FullGmm &gmm, const std::vector<int32> &gaussians) {
  FullGmm picked;
  picked.weights.Resize(static_cast<int32>(gaussians.size()));
  picked.means.Resize(picked.weights.Dim(), gmm.means.NumCols());
  for (int32 i = 0; i < picked.weights.Dim(); ++i) {
    picked.weights(i) = gmm.weights(gaussians[i]);
    Axpy(1.0, gmm.means.Row(gaussians[i]), picked.means.Row(i));
    picked.precisions.push_back(gmm.precisions[gaussians[i]]);
  }
  return picked;
}

}  // namespace

FullGmmScorer::FullGmmScorer(const FullGmm &gmm)
    : dim_(gmm.means.NumCols()),
      coefficients_(gmm.weights.Dim(), NumPowers(dim_)) {
  for (int32 g = 0; g < gmm.weights.Dim(); ++g)
    std::copy_n(Coefficients(gmm, g).Data(), coefficients_.NumCols(),
                coefficients_.RowData(g));
}

double FullGmmScorer::VisitFrames(MatrixView<const float> frames,
                                  Span<const float> weights,
                                  const GaussianSelection *selection,
                                  const Visitor &visit) const {
  if (frames.rows > 0 && frames.cols != dim_)
    KALDI_ERR << "The features have dimension " << frames.cols
              << " but the GMM takes " << dim_
              << "; compute them as in training.";
  std::vector<int32> all(coefficients_.NumRows());
  std::iota(all.begin(), all.end(), 0);
  std::vector<float> powers(coefficients_.NumCols()), shares;
  std::vector<GaussianPosterior> posteriors;
  double total = 0;
  for (int32 t = 0; t < frames.rows; ++t) {
    const float weight = weights.Empty() ? 1 : weights[t];
    if (weight == 0) continue;
    const std::vector<int32> &gaussians = selection ? (*selection)[t] : all;
    if (gaussians.empty())
      KALDI_ERR << "The selection has no Gaussian for frame " << t << '.';
    SetPowers(frames.Row(t), powers.data());
    shares.clear();
    for (const int32 g : gaussians) {
      if (static_cast<size_t>(g) >= all.size())
        KALDI_ERR << "The selection has Gaussian " << g
                  << " but the GMM has only " << all.size()
                  << "; select with this GMM.";
      shares.push_back(Dot(coefficients_.Row(g), powers));
    }
    total += weight * NormalizeLogLikelihoods(shares);
    posteriors.clear();
    for (size_t i = 0; i < shares.size(); ++i)
      if (shares[i] != 0)
        posteriors.push_back({gaussians[i], weight * shares[i]});
    visit(t, powers, &posteriors);
  }
  return total;
}

void PrunePosteriors(float min_post,
                     std::vector<GaussianPosterior> *posteriors) {
  float best = 0, total = 0;
  for (const GaussianPosterior &entry : *posteriors)
    best = std::max(best, entry.posterior);
  const auto is_small =
      [least = std::min(min_post, best)](const GaussianPosterior &entry) {
        return entry.posterior < least;
      };
  posteriors->erase(
      std::remove_if(posteriors->begin(), posteriors->end(), is_small),
      posteriors->end());
  for (const GaussianPosterior &entry : *posteriors) total += entry.posterior;
  for (GaussianPosterior &entry : *posteriors) entry.posterior /= total;
}

void FullGmmUpdateOptions::Register(OptionsItf *options) {
  options->Register("min-gaussian-weight", &min_gaussian_weight,
                    "A lighter Gaussian is not updated");
  options->Register("min-gaussian-occupancy", &min_gaussian_occupancy,
                    "Nor is one with fewer frames");
  options->Register("remove-low-count-gaussians", &remove_low_count_gaussians,
                    "Remove those Gaussians");
  options->Register("variance-floor", &variance_floor,
                    "The least eigenvalue of a covariance");
  options->Register("max-condition", &max_condition,
                    "The largest ratio between a covariance's eigenvalues");
}

FullGmmStats::FullGmmStats(int32 num_gauss, int32 dim, uint16 flags)
    : flags_(flags | kGmmWeights | ((flags & kShape) != 0 ? kGmmMeans : 0)),
      dim_(dim),
      powers_(num_gauss, NumPowers(dim)) {}

double FullGmmStats::Count() const {
  double count = 0;
  for (int32 g = 0; g < NumGauss(); ++g) count += powers_(g, 0);
  return count;
}

double FullGmmStats::Accumulate(const FullGmmScorer &gmm,
                                MatrixView<const float> frames,
                                Span<const float> weights,
                                const GaussianSelection *selection) {
  std::vector<double> wide;
  return gmm.VisitFrames(frames, weights, selection,
                         [&](int32 /*t*/, Span<const float> powers,
                             std::vector<GaussianPosterior> *posteriors) {
                           wide.assign(powers.begin(), powers.end());
                           for (const GaussianPosterior &entry : *posteriors)
                             Axpy(double{entry.posterior}, wide,
                                  powers_.Row(entry.gaussian));
                         });
}

void FullGmmStats::Add(const FullGmmStats &other) {
  if (other.NumGauss() != NumGauss() || other.dim_ != dim_)
    KALDI_ERR << "These statistics are of another model than the earlier ones.";
  flags_ &= other.flags_;
  powers_.AddMat(1.0, other.powers_);
}

Vector<double> FullGmmStats::Mean(int32 g) const {
  Vector<double> mean(dim_);
  if (powers_(g, 0) != 0)
    mean.AddVec(1 / powers_(g, 0), powers_.Row(g).Range(1, dim_));
  return mean;
}

Matrix<double> FullGmmStats::Scatter(int32 g) const {
  Matrix<double> scatter =
      UnpackSymmetric(powers_.Row(g).Range(1 + dim_, TriangleSize(dim_)), dim_);
  AddOuterProduct(-powers_(g, 0), Mean(g), &scatter);
  return scatter;
}

Matrix<double> FullGmmStats::Precision(const FullGmmUpdateOptions &options,
                                       int32 g, Span<const double> mean) const {
  Matrix<double> covariance = Scatter(g);
  covariance.Scale(1 / powers_(g, 0));
  Vector<double> shift = Mean(g);
  shift.AddVec(-1, mean);
  AddOuterProduct(1, shift, &covariance);
  const double floor = std::max<double>(
      options.variance_floor,
      SymmetricEigensystem(covariance).values(0) / options.max_condition);
  if (!(floor > 0 && std::isfinite(floor)))
    KALDI_ERR << "Gaussian " << g
              << " gets no valid covariance; give a positive --variance-floor "
                 "and --max-condition.";
  return MapEigenvalues(
      covariance, [floor](double value) { return 1 / std::max(value, floor); });
}

double FullGmmStats::Update(const FullGmmUpdateOptions &options, uint16 flags,
                            FullGmm *gmm) const {
  if (gmm->weights.Dim() != NumGauss() || gmm->means.NumCols() != dim_ ||
      (flags & kShape & ~flags_) != 0)
    KALDI_ERR
        << "The statistics are of another model, or lack what --update-flags "
           "asks for; gather them with this one and the same flags.";
  const double total = Count();
  if (!(total > 0))
    KALDI_ERR << "The statistics are empty; gather them over some frames.";
  double gain = 0;
  std::vector<int32> kept;
  for (int32 g = 0; g < NumGauss(); ++g) {
    const double count = powers_(g, 0);
    const bool has_enough =
        count > std::max(options.min_gaussian_occupancy, 0.0f) &&
        count / total > options.min_gaussian_weight;
    const bool stays = has_enough || !options.remove_low_count_gaussians ||
                       (kept.empty() && g + 1 == NumGauss());
    if (!has_enough)
      KALDI_WARN << "Gaussian " << g << " has only " << count << " frames; "
                 << (stays ? "not updating it." : "removing it.");
    if (!stays) continue;
    kept.push_back(g);
    Vector<double> change = Coefficients(*gmm, g);
    if ((flags & kGmmWeights) != 0)
      gmm->weights(g) =
          std::max<double>(count / total, options.min_gaussian_weight);
    if (has_enough && (flags & kGmmMeans) != 0)
      std::copy_n(Mean(g).Data(), dim_, gmm->means.RowData(g));
    if (has_enough && (flags & kGmmVariances) != 0)
      gmm->precisions[g] = Precision(options, g, gmm->means.Row(g));
    change.AddVec(-1, Coefficients(*gmm, g));
    if (count > 0) gain -= Dot(change, powers_.Row(g));
  }
  if (static_cast<int32>(kept.size()) < NumGauss()) {
    *gmm = Picked(*gmm, kept);
    gmm->weights.Scale(1 / gmm->weights.Sum());
  }
  return gain;
}

// Files hold single precision, and therefore each scatter about its mean.
void FullGmmStats::Read(std::istream &is, bool binary) {
  const auto require = [](bool holds) {
    if (!holds)
      KALDI_ERR << "The full GMM's statistics are corrupt; gather them again.";
  };
  ExpectToken(is, binary, "<GMMACCS>");
  int32 num_gauss = 0;
  for (const auto &[token, size] : {std::pair("<VECSIZE>", &dim_),
                                    std::pair("<NUMCOMPONENTS>", &num_gauss)}) {
    ExpectToken(is, binary, token);
    *size = ReadCount(is, binary, "size of the GMM");
  }
  ExpectToken(is, binary, "<FLAGS>");
  ReadBasicType(is, binary, &flags_);
  Vector<double> counts;
  Matrix<double> sums;
  ExpectToken(is, binary, "<OCCUPANCY>");
  counts.Read(is, binary);
  ExpectToken(is, binary, "<MEANACCS>");
  sums.Read(is, binary);
  constexpr int32 kLargestDim = 1 << 10;
  require(counts.Dim() == num_gauss && dim_ <= kLargestDim);
  if ((flags_ & kGmmMeans) == 0) sums.Resize(num_gauss, dim_);
  require(sums.NumRows() == num_gauss && sums.NumCols() == dim_);
  const bool has_scatters = (flags_ & kGmmVariances) != 0;
  if (has_scatters) ExpectToken(is, binary, "<FULLVARACCS>");
  powers_.Resize(num_gauss, NumPowers(dim_));
  for (int32 g = 0; g < num_gauss; ++g) {
    powers_(g, 0) = counts(g);
    std::copy_n(sums.RowData(g), dim_, &powers_(g, 1));
    if (!has_scatters) continue;
    Matrix<double> scatter;
    ReadSymmetricMatrix(is, binary, &scatter);
    require(scatter.NumRows() == dim_);
    AddOuterProduct(counts(g), Mean(g), &scatter);
    PackSymmetric(scatter, powers_.Row(g).Range(1 + dim_, TriangleSize(dim_)));
  }
  require(AllFinite(powers_.Elements()));
  ExpectToken(is, binary, "</GMMACCS>");
}

void FullGmmStats::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<GMMACCS>");
  for (const auto &[token, size] : {std::pair("<VECSIZE>", dim_),
                                    std::pair("<NUMCOMPONENTS>", NumGauss())}) {
    WriteToken(os, binary, token);
    WriteBasicType(os, binary, size);
  }
  WriteToken(os, binary, "<FLAGS>");
  WriteBasicType(os, binary, flags_);
  WriteToken(os, binary, "<OCCUPANCY>");
  Vector<float>(Matrix<float>(powers_.View().ColRange(0, 1)).Elements())
      .Write(os, binary);
  WriteToken(os, binary, "<MEANACCS>");
  ((flags_ & kGmmMeans) != 0 ? Matrix<float>(powers_.View().ColRange(1, dim_))
                             : Matrix<float>())
      .Write(os, binary);
  if ((flags_ & kGmmVariances) != 0) {
    WriteToken(os, binary, "<FULLVARACCS>");
    for (int32 g = 0; g < NumGauss(); ++g)
      WriteSymmetricMatrix(os, binary, Matrix<float>(Scatter(g).View()));
  }
  WriteToken(os, binary, "</GMMACCS>");
}

void SplitGaussians(int32 target, float perturbation, Rng *rng, FullGmm *gmm) {
  const int32 had = gmm->weights.Dim(), dim = gmm->means.NumCols();
  if (target <= had) return;
  std::vector<int32> places(target);
  std::iota(places.begin(), places.begin() + had, 0);
  *gmm = Picked(*gmm, places);
  double *weights = gmm->weights.Data();
  for (int32 added = had; added < target; ++added) {
    const auto g = static_cast<int32>(
        std::max_element(weights, weights + added) - weights);
    weights[added] = weights[g] /= 2;
    gmm->precisions[added] = gmm->precisions[g];
    std::copy_n(gmm->means.RowData(g), dim, gmm->means.RowData(added));
    Vector<double> noise(dim);
    for (double &value : noise.View()) value = perturbation * rng->Gauss();
    const Matrix<double> deviation = InverseRoot(gmm->precisions[g], 0);
    Gemv(1.0, deviation, kNoTrans, noise, 1.0, gmm->means.Row(added));
    Gemv(-1.0, deviation, kNoTrans, noise, 1.0, gmm->means.Row(g));
  }
}

DiagGmm DiagonalOf(const FullGmm &gmm) {
  Matrix<float> variances(gmm.means.NumRows(), gmm.means.NumCols());
  for (int32 g = 0; g < variances.NumRows(); ++g) {
    Matrix<double> covariance = gmm.precisions[g];
    if (!Invert(&covariance))
      KALDI_ERR << "Gaussian " << g << " has no covariance.";
    for (int32 d = 0; d < variances.NumCols(); ++d)
      variances(g, d) = static_cast<float>(covariance(d, d));
  }
  return {Vector<float>(gmm.weights.View()), Matrix<float>(gmm.means.View()),
          variances};
}

}  // namespace cortado
}  // namespace kaldi
