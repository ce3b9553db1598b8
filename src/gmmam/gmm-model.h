// A GMM acoustic model, such as final.mdl.

#pragma once

#include <vector>

#include "base/random.h"
#include "gmm/diag-gmm.h"
#include "hmm/posterior.h"
#include "hmm/transition-model.h"
#include "transform/gaussian-posterior.h"
#include "util/integer-lists.h"

namespace kaldi {
inline namespace cortado {

struct GmmModel {
  TransitionModel transitions;
  std::vector<DiagGmm> pdfs;

  int32 Dim() const { return pdfs.at(0).Dim(); }
  int32 NumGauss() const;
  // Throws unless `feats` is empty or has the model's dimension.
  void CheckFeatures(MatrixView<const float> feats) const;

  // Shares the weights of transition ids among their Gaussians. Adds the
  // weighted log-likelihood to `log_likelihood`, if given.
  GaussPost GaussianPosteriors(MatrixView<const float> feats,
                               const Posterior &posterior,
                               double *log_likelihood = nullptr) const;

  // Multiplies the likelihood of every pdf that one of `phones` uses.
  void BoostPhones(const IntegerSet &phones, float factor);
  // Applies a linear or an affine transform that keeps the dimension.
  void TransformMeans(const Matrix<float> &transform);

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;
};

// The lines that am-info prints.
void PrintTransitionInfo(const TransitionModel &model, std::ostream &os);

}  // namespace cortado
}  // namespace kaldi
