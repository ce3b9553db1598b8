#include "speaker/speaker-stats.h"

#include "matrix/covariances.h"

namespace kaldi {
inline namespace cortado {

void SpeakerStats::RequireVectors(int32 fewest) const {
  if (counts.Sum() < fewest)
    KALDI_ERR << counts.Sum() << " vectors are too few for their dimension of "
              << Dim() << "; give at least " << fewest
              << ", or reduce the dimension.";
  if (counts.Sum() == counts.Dim())
    KALDI_ERR
        << "No speaker has more than one vector; check the table of speakers.";
}

void SpeakerAccumulator::Add(const std::string &speaker,
                             Span<const float> vector) {
  constexpr size_t kRowsAtOnce = 256;
  const auto dim = static_cast<int32>(vector.size);
  if (speakers_.empty()) scatter_.Resize(dim, dim);
  RequireDim(vector, scatter_.NumRows(), "the earlier ones");
  speakers_[speaker].Add(vector);
  waiting_.insert(waiting_.end(), vector.begin(), vector.end());
  if (waiting_.size() == kRowsAtOnce * vector.size) AddWaiting();
}

void SpeakerAccumulator::AddWaiting() {
  const int32 dim = scatter_.NumRows();
  const MatrixView<const double> rows(
      waiting_.data(), static_cast<int32>(waiting_.size()) / dim, dim);
  if (!rows.Empty()) Gemm(1.0, rows, kTrans, rows, kNoTrans, 1.0, scatter_);
  waiting_.clear();
}

SpeakerStats SpeakerAccumulator::Finish() {
  if (speakers_.empty())
    KALDI_ERR << "There are no vectors; check that the tables' keys agree.";
  AddWaiting();
  const auto size = static_cast<int32>(speakers_.size());
  SpeakerStats stats{
      Vector<double>(size), {size, scatter_.NumRows()}, scatter_};
  int32 s = 0;
  for (const auto &[name, speaker] : speakers_) {
    stats.counts(s) = speaker.Count();
    Axpy(1.0, speaker.Mean(), stats.means.Row(s));
    AddOuterProduct(-stats.counts(s), stats.means.Row(s),
                    &stats.within_scatter);
    ++s;
  }
  return stats;
}

void SpeakerLdaOptions::Register(OptionsItf *options) {
  options->Register("dim", &dim, "Dimensions to keep");
  options->Register(
      "total-covariance-factor", &total_covariance_factor,
      "0 gives unit variance within speakers, 1 unit variance in all");
  options->Register(
      "covariance-floor", &covariance_floor,
      "Floor of that covariance's eigenvalues, as a share of the largest");
}

Matrix<float> EstimateSpeakerLda(const SpeakerLdaOptions &options,
                                 const SpeakerStats &stats) {
  const int32 dim = stats.Dim();
  if (options.dim < 1 || options.dim > dim)
    KALDI_ERR << "--dim is " << options.dim
              << "; it must be from 1 to the vectors' dimension, " << dim
              << '.';
  if (!(options.covariance_floor >= 0 && options.total_covariance_factor >= 0))
    KALDI_ERR << "--covariance-floor and --total-covariance-factor must not be "
                 "negative.";
  stats.RequireVectors(dim);
  if (options.dim >= stats.counts.Dim())
    KALDI_WARN << stats.counts.Dim() << " speakers differ in only "
               << stats.counts.Dim() - 1
               << " directions; rounding chooses the rest of --dim.";
  const double count = stats.counts.Sum();
  Vector<double> mean(dim);
  Gemv(1 / count, stats.means, kTrans, stats.counts, 0.0, mean);
  Matrix<double> between(dim, dim), normalized(dim, dim);
  for (int32 s = 0; s < stats.counts.Dim(); ++s)
    AddOuterProduct(stats.counts(s) / count, stats.means.Row(s), &between);
  AddOuterProduct(-1, mean, &between);
  normalized.AddMat(1 / count, stats.within_scatter);
  normalized.AddMat(options.total_covariance_factor, between);
  const Matrix<double> whitening =
      InverseRoot(normalized, options.covariance_floor *
                                  SymmetricEigensystem(normalized).values(0));
  if (!AllFinite(whitening.Elements()))
    KALDI_ERR << "The vectors do not vary within speakers in all directions; "
                 "give more, or raise --covariance-floor.";
  const Eigensystem eigen = JointDiagonalization(whitening, between);
  Matrix<float> transform(options.dim, dim + 1);
  for (int32 r = 0; r < options.dim; ++r) {
    std::copy_n(eigen.vectors.RowData(r), dim, transform.RowData(r));
    transform(r, dim) = static_cast<float>(-Dot(eigen.vectors.Row(r), mean));
  }
  return transform;
}

}  // namespace cortado
}  // namespace kaldi
