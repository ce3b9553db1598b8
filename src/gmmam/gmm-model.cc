#include "gmmam/gmm-model.h"

#include <algorithm>
#include <set>

#include "gmm/gaussians.h"
#include "matrix/linear-algebra.h"

namespace kaldi {
inline namespace cortado {

int32 GmmModel::NumGauss() const {
  int32 total = 0;
  for (const DiagGmm &pdf : pdfs) total += pdf.NumGauss();
  return total;
}

void GmmModel::CheckFeatures(MatrixView<const float> feats) const {
  if (feats.rows > 0 && feats.cols != Dim())
    KALDI_ERR
        << "The features have dimension " << feats.cols << " but the model has "
        << Dim()
        << "; apply the deltas or the transform that it was trained with.";
}

GaussPost GmmModel::GaussianPosteriors(MatrixView<const float> feats,
                                       const Posterior &posterior,
                                       double *log_likelihood) const {
  CheckFeatures(feats);
  KALDI_ASSERT(posterior.size() == static_cast<size_t>(feats.rows));
  const Posterior by_pdf = ConvertPosteriorToPdfs(transitions, posterior);
  GaussPost result(feats.rows);
  std::vector<float> shares;
  for (int32 t = 0; t < feats.rows; ++t) {
    for (const auto &[pdf, weight] : by_pdf[t]) {
      const float of_frame = pdfs[pdf].Posteriors(feats.Row(t), &shares);
      if (log_likelihood != nullptr) *log_likelihood += weight * of_frame;
      result[t]
          .emplace_back(pdf, Span<const float>(shares))
          .second.Scale(weight);
    }
  }
  return result;
}

void GmmModel::BoostPhones(const IntegerSet &phones, float factor) {
  if (!(factor > 0))
    KALDI_ERR << "The boost must be positive, not " << factor << '.';
  std::set<int32> boosted;
  for (int32 id = 1; id <= transitions.NumTransitionIds(); ++id)
    if (phones.Has(transitions.TransitionIdToPhone(id)))
      boosted.insert(transitions.TransitionIdToPdf(id));
  for (const int32 pdf : boosted) pdfs[pdf].ScaleWeights(factor);
}

void GmmModel::TransformMeans(const Matrix<float> &transform) {
  const int32 dim = Dim();
  if (transform.NumRows() != dim ||
      (transform.NumCols() != dim && transform.NumCols() != dim + 1))
    KALDI_ERR << "The transform is " << transform.NumRows() << " by "
              << transform.NumCols() << ", but the model has dimension " << dim
              << '.';
  const Matrix<double> precise(transform.View());
  Vector<double> extended(transform.NumCols());
  extended.Set(1);
  for (DiagGmm &pdf : pdfs) {
    std::vector<Gaussian> gaussians = GaussiansOf(pdf);
    for (Gaussian &gaussian : gaussians) {
      std::copy_n(gaussian.mean.Data(), dim, extended.Data());
      Gemv(1.0, precise, kNoTrans, extended, 0.0, gaussian.mean);
    }
    pdf = MixtureOf(gaussians);
  }
}

void GmmModel::Read(std::istream &is, bool binary) {
  transitions.Read(is, binary);
  if (ReadToken(is, binary) != "<DIMENSION>")
    KALDI_ERR << "This is not a GMM acoustic model; a network needs the nnet3 "
                 "programs.";
  const int32 dim = ReadCount(is, binary, "dimension");
  ExpectToken(is, binary, "<NUMPDFS>");
  const int32 num_pdfs = ReadCount(is, binary, "number of pdfs");
  if (num_pdfs == 0 || num_pdfs < transitions.NumPdfs())
    KALDI_ERR << "The model is corrupt: it has " << num_pdfs << " GMMs for "
              << transitions.NumPdfs() << " pdfs.";
  pdfs.clear();
  for (int32 pdf = 0; pdf < num_pdfs; ++pdf) {
    pdfs.emplace_back().Read(is, binary);
    if (pdfs[pdf].Dim() != dim)
      KALDI_ERR << "The model is corrupt: its GMMs differ in dimension.";
  }
}

void GmmModel::Write(std::ostream &os, bool binary) const {
  transitions.Write(os, binary);
  WriteToken(os, binary, "<DIMENSION>");
  WriteBasicType(os, binary, Dim());
  WriteToken(os, binary, "<NUMPDFS>");
  WriteBasicType(os, binary, static_cast<int32>(pdfs.size()));
  for (const DiagGmm &pdf : pdfs) pdf.Write(os, binary);
}

void PrintTransitionInfo(const TransitionModel &model, std::ostream &os) {
  os << "number of phones " << model.GetPhones().size() << "\nnumber of pdfs "
     << model.NumPdfs() << "\nnumber of transition-ids "
     << model.NumTransitionIds() << "\nnumber of transition-states "
     << model.NumTransitionStates() << '\n';
}

}  // namespace cortado
}  // namespace kaldi
