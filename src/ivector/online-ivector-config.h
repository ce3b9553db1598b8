// The flags of online i-vector extraction, and the models that they name.

#pragma once

#include <string>

#include "feat/feature-transforms.h"
#include "feat/online-cmvn.h"
#include "gmm/diag-gmm.h"
#include "ivector/ivector-extractor.h"

namespace kaldi {
inline namespace cortado {

// The settings that name no file.
struct OnlineIvectorOptions {
  bool online_cmvn_iextractor = false;
  int32 ivector_period = 10;
  int32 num_gselect = 5;
  float min_post = 0.025f;
  float posterior_scale = 0.1f;
  float max_count = 0;
  int32 num_cg_iters = 15;
  bool use_most_recent_ivector = true;
  bool greedy_ivector_extractor = false;
  float max_remembered_frames = 1000;
};

struct OnlineIvectorExtractionConfig : OnlineIvectorOptions {
  std::string lda_mat_rxfilename;
  std::string global_cmvn_stats_rxfilename;
  std::string splice_config_rxfilename;
  std::string cmvn_config_rxfilename;
  std::string diag_ubm_rxfilename;
  std::string ivector_extractor_rxfilename;

  void Register(OptionsItf *options);
};

struct OnlineIvectorExtractionInfo : OnlineIvectorOptions {
  OnlineIvectorExtractionInfo() = default;
  // Reads the files. Throws, naming them, if they do not fit together.
  explicit OnlineIvectorExtractionInfo(
      const OnlineIvectorExtractionConfig &config);

  // Of the features before normalisation and splicing.
  int32 ExpectedFeatureDim() const { return global_cmvn_stats.NumCols() - 1; }

  Matrix<float> lda_mat;
  Matrix<double> global_cmvn_stats;
  OnlineCmvnOptions cmvn_opts;
  SpliceOptions splice_opts;
  DiagGmm diag_ubm;
  IvectorExtractor extractor;
};

}  // namespace cortado
}  // namespace kaldi
