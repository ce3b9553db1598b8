// Decoding and forced alignment with GMMs.

#pragma once

#include <vector>

#include "decoder/lattice-faster-decoder.h"
#include "gmmam/gmm-model.h"
#include "hmm/hmm-graphs.h"

namespace kaldi {
inline namespace cortado {

// Advances `decoder` through the frames, computing only the pdfs that it needs.
void SearchWithGmms(const GmmModel &model, MatrixView<const float> feats,
                    float acoustic_scale, LatticeFasterDecoder *decoder);

struct AlignOptions {
  float beam = 200;
  float retry_beam = 0;  // 0 for no second try
  bool careful = false;
  float acoustic_scale = 1;
  TransitionScales scales;

  void Register(OptionsItf *options);
};

struct ForcedAlignment {
  std::vector<int32> transition_ids;  // empty if there is none
  double cost = 0;                    // with the acoustic scale
  bool retried = false;
};

// `graph` has no transition costs yet. Warns, naming `key`, if alignment fails.
ForcedAlignment AlignWithGmms(const AlignOptions &options,
                              const GmmModel &model, const std::string &key,
                              FlatFst graph, MatrixView<const float> feats);

// The log lines of the aligners, which scripts parse.
class AlignmentTotals {
 public:
  void Add(const ForcedAlignment &alignment);
  int64 NumDone() const { return num_done_; }
  void Log(float acoustic_scale) const;

 private:
  int64 num_done_ = 0, num_failed_ = 0, num_retried_ = 0, num_frames_ = 0;
  double cost_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
