// All iterations of an online i-vector extractor's training. The posteriors
// come from the UBM and never change, so the features are read once, and each
// iteration reads only the utterances' sums.

#pragma once

#include <string>

#include "feat/feature-transforms.h"
#include "feat/online-cmvn.h"
#include "gmm/diag-gmm.h"
#include "ivector/extractor-training.h"

namespace kaldi {
inline namespace cortado {

// From features as stored to those that the UBM models.
struct IvectorFrontEnd {
  OnlineCmvnOptions cmvn;
  SpliceOptions splice;
  Matrix<double> global_stats;
  Matrix<float> transform;

  // Splices and transforms.
  Matrix<float> Project(const Matrix<float> &feats) const;
  Matrix<float> NormalizeAndProject(Matrix<float> feats) const;
};

struct ExtractorTrainerOptions {
  ExtractorUpdateOptions update;
  int32 ivector_dim = 100;
  int32 num_iters = 10;
  int32 num_gselect = 5;
  float min_post = 0.025f;
  float posterior_scale = 0.1f;
  bool models_normalized_features = false;
  int32 seed = 0;
  std::string scratch_dir;

  void Register(OptionsItf *options);
};

IvectorExtractor TrainOnlineExtractor(const ExtractorTrainerOptions &options,
                                      const IvectorFrontEnd &front_end,
                                      const DiagGmm &ubm,
                                      const std::string &feats_rspecifier);

}  // namespace cortado
}  // namespace kaldi
