#include "gmm/gmm-stats.h"

#include <algorithm>
#include <cmath>

#include "base/wide-floats.h"
#include "gmm/gaussians.h"
#include "matrix/linear-algebra.h"

namespace kaldi {
inline namespace cortado {

namespace {

double ExpectedLogLikelihood(const Gaussian &gaussian, double count,
                             Span<const double> sums,
                             Span<const double> squares) {
  double total = count * std::log(gaussian.weight);
  for (int32 d = 0; d < gaussian.mean.Dim(); ++d) {
    const double mean = gaussian.mean(d), variance = gaussian.variance(d);
    total -=
        (count * std::log(variance) +
         (squares[d] - 2 * mean * sums[d] + count * mean * mean) / variance) /
        2;
  }
  return total;
}

}  // namespace

uint16 ParseGmmFlags(const std::string &letters) {
  uint16 flags = 0;
  for (const char letter : letters) {
    const size_t bit = std::string_view("mvwt").find(letter);
    if (bit == std::string_view::npos && letter != 'a')
      KALDI_ERR << "--update-flags=" << letters
                << " may have only the letters m, v, w and t.";
    flags |= letter == 'a' ? kGmmAll : 1 << bit;
  }
  return flags;
}

void GmmUpdateOptions::Register(OptionsItf *options) {
  options->Register("min-gaussian-weight", &min_gaussian_weight,
                    "A lighter Gaussian is not updated");
  options->Register("min-gaussian-occupancy", &min_gaussian_occupancy,
                    "A Gaussian with fewer frames is not updated");
  options->Register("min-variance", &min_variance,
                    "The floor of the variances");
  options->Register("remove-low-count-gaussians", &remove_low_count_gaussians,
                    "Remove the Gaussians that are not updated");
}

// Variances need the means' statistics, and everything needs the counts.
GmmStats::GmmStats(int32 num_gauss, int32 dim, uint16 flags)
    : flags_(flags | kGmmWeights |
             ((flags & kGmmVariances) != 0 ? kGmmMeans : 0)),
      counts_(num_gauss),
      sums_(num_gauss, dim),
      squares_(num_gauss, dim) {}

KALDI_ALSO_FOR_AVX void GmmStats::Accumulate(Span<const float> frame,
                                             int32 gaussian, double weight) {
  counts_(gaussian) += weight;
  double *__restrict sums = sums_.RowData(gaussian), *__restrict squares =
                                                         squares_.RowData(
                                                             gaussian);
  for (size_t d = 0; d < frame.size; ++d) {
    const double weighted = weight * frame[d];
    sums[d] += weighted;
    squares[d] += weighted * frame[d];
  }
}

void GmmStats::Accumulate(Span<const float> frame, Span<const float> posteriors,
                          float weight) {
  KALDI_ASSERT(frame.size == static_cast<size_t>(sums_.NumCols()));
  for (int32 g = 0; g < counts_.Dim(); ++g)
    if (posteriors[g] != 0)
      Accumulate(frame, g, double{weight} * posteriors[g]);
}

void GmmStats::AccumulateRows(MatrixView<const float> frames,
                              MatrixView<const float> posteriors) {
  const int32 dim = frames.cols;
  KALDI_ASSERT(dim == sums_.NumCols() && posteriors.cols == counts_.Dim());
  Matrix<float> powers(frames.rows, 2 * dim + 1),
      totals(posteriors.cols, 2 * dim + 1);
  for (int32 t = 0; t < frames.rows; ++t) {
    for (int32 d = 0; d < dim; ++d) {
      powers(t, d) = frames(t, d);
      powers(t, dim + d) = frames(t, d) * frames(t, d);
    }
    powers(t, 2 * dim) = 1;
  }
  Gemm(1.0f, posteriors, kTrans, powers.View(), kNoTrans, 0.0f, totals.View());
  for (int32 g = 0; g < counts_.Dim(); ++g) {
    for (int32 d = 0; d < dim; ++d) {
      sums_(g, d) += totals(g, d);
      squares_(g, d) += totals(g, dim + d);
    }
    counts_(g) += totals(g, 2 * dim);
  }
}

void GmmStats::Add(const GmmStats &other) {
  if (other.counts_.Dim() != counts_.Dim() ||
      other.sums_.NumCols() != sums_.NumCols())
    KALDI_ERR << "These statistics are of another model than the earlier ones.";
  flags_ &= other.flags_;
  counts_.AddVec(1.0, other.counts_);
  sums_.AddMat(1.0, other.sums_);
  squares_.AddMat(1.0, other.squares_);
}

double GmmStats::Update(const GmmUpdateOptions &options, uint16 flags,
                        DiagGmm *gmm) const {
  constexpr uint16 kShape = kGmmMeans | kGmmVariances;
  const int32 dim = sums_.NumCols();
  if (counts_.Dim() != gmm->NumGauss() ||
      (dim != gmm->Dim() && (flags & kShape) != kShape))
    KALDI_ERR
        << "The statistics are of another model; gather them with this one.";
  if ((flags & kShape & ~flags_) != 0)
    KALDI_ERR << "The statistics lack what --update-flags asks for; gather "
                 "them with the same flags.";
  const double total = Count();
  std::vector<Gaussian> gaussians = GaussiansOf(*gmm), kept;
  double gain = 0, kept_weight = 0;
  for (int32 g = 0; g < gmm->NumGauss(); ++g) {
    Gaussian &gaussian = gaussians[g];
    if (dim != gmm->Dim()) {
      gaussian.mean.Resize(dim);
      gaussian.variance.Resize(dim);
      gaussian.variance.Set(1);
    }
    const double count = counts_(g),
                 share = total > 0 ? count / total : 1.0 / gmm->NumGauss();
    const bool has_enough = count > options.min_gaussian_occupancy &&
                            count > 0 && share > options.min_gaussian_weight;
    const bool is_last_hope = kept.empty() && g + 1 == gmm->NumGauss();
    if (!has_enough && options.remove_low_count_gaussians && !is_last_hope)
      continue;
    const Gaussian old = gaussian;
    if ((flags & kGmmWeights) != 0)
      gaussian.weight = std::max<double>(share, options.min_gaussian_weight);
    for (int32 d = 0; has_enough && d < dim; ++d) {
      const double average = sums_(g, d) / count;
      if ((flags & kGmmMeans) != 0) gaussian.mean(d) = average;
      const double mean = gaussian.mean(d);
      if ((flags & kGmmVariances) != 0)
        gaussian.variance(d) =
            std::max(squares_(g, d) / count - 2 * mean * average + mean * mean,
                     options.min_variance);
    }
    if (has_enough)
      gain += ExpectedLogLikelihood(gaussian, count, sums_.Row(g),
                                    squares_.Row(g)) -
              ExpectedLogLikelihood(old, count, sums_.Row(g), squares_.Row(g));
    kept_weight += gaussian.weight;
    kept.push_back(std::move(gaussian));
  }
  if (kept.size() < gaussians.size())
    for (Gaussian &gaussian : kept) gaussian.weight /= kept_weight;
  *gmm = MixtureOf(kept);
  return gain;
}

void GmmStats::Read(std::istream &is, bool binary) {
  ExpectToken(is, binary, "<GMMACCS>");
  ExpectToken(is, binary, "<VECSIZE>");
  const int32 dim = ReadCount(is, binary, "dimension");
  ExpectToken(is, binary, "<NUMCOMPONENTS>");
  const int32 num_gauss = ReadCount(is, binary, "number of Gaussians");
  ExpectToken(is, binary, "<FLAGS>");
  ReadBasicType(is, binary, &flags_);
  ExpectToken(is, binary, "<OCCUPANCY>");
  counts_.Read(is, binary);
  ExpectToken(is, binary, "<MEANACCS>");
  sums_.Read(is, binary);
  ExpectToken(is, binary, "<DIAGVARACCS>");
  squares_.Read(is, binary);
  ExpectToken(is, binary, "</GMMACCS>");
  constexpr int32 kLargestDim = 1 << 16;
  bool valid = counts_.Dim() == num_gauss && dim <= kLargestDim &&
               AllFinite(counts_.View());
  for (const auto &[matrix, flag] :
       {std::pair(&sums_, kGmmMeans), std::pair(&squares_, kGmmVariances)}) {
    if (valid && (flags_ & flag) == 0) matrix->Resize(num_gauss, dim);
    valid = valid && matrix->NumRows() == num_gauss &&
            matrix->NumCols() == dim && AllFinite(matrix->Elements());
  }
  if (!valid) KALDI_ERR << "The GMM statistics are corrupt; gather them again.";
}

void GmmStats::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<GMMACCS>");
  WriteToken(os, binary, "<VECSIZE>");
  WriteBasicType(os, binary, sums_.NumCols());
  WriteToken(os, binary, "<NUMCOMPONENTS>");
  WriteBasicType(os, binary, counts_.Dim());
  WriteToken(os, binary, "<FLAGS>");
  WriteBasicType(os, binary, flags_);
  WriteToken(os, binary, "<OCCUPANCY>");
  Vector<float>(counts_.View()).Write(os, binary);
  WriteToken(os, binary, "<MEANACCS>");
  ((flags_ & kGmmMeans) != 0 ? Matrix<float>(sums_.View()) : Matrix<float>())
      .Write(os, binary);
  WriteToken(os, binary, "<DIAGVARACCS>");
  ((flags_ & kGmmVariances) != 0 ? Matrix<float>(squares_.View())
                                 : Matrix<float>())
      .Write(os, binary);
  WriteToken(os, binary, "</GMMACCS>");
}

}  // namespace cortado
}  // namespace kaldi
