// The i-vectors of whole utterances or speakers, from given posteriors.
//
// If Gaussian g has the count n[g] and the sum of frames f[g], the i-vector's
// posterior is Gaussian, and its mean w solves
//   (I + sum of n[g] M[g]' P[g] M[g]) w = prior mean + sum of M[g]' P[g] f[g],
// with M the extractor's projections and P its precisions.

#pragma once

#include "ivector/ivector-extractor.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct OfflineIvectorOptions {
  double acoustic_weight = 1;
  double max_count = 0;
  bool logs_gain = true;
  std::string spk2utt_rspecifier;
  int32 num_threads = 1;

  void Register(OptionsItf *options);
};

// Writes w less the prior's mean, for each utterance or each speaker, and
// returns their number.
int64 ExtractIvectors(const OfflineIvectorOptions &options,
                      const IvectorExtractor &extractor,
                      const std::string &feats_rspecifier,
                      const std::string &posteriors_rspecifier,
                      const std::string &wspecifier);

}  // namespace cortado
}  // namespace kaldi
