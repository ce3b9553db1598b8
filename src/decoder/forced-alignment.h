// The best path through a transcript's graph, for any acoustic model.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hmm/hmm-graphs.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

struct FrameScores {
  int32 num_frames;
  std::function<float(int32 frame, int32 pdf)> log_likelihood;
};
// The matrix must outlive the result. Throws unless it has a column for each
// pdf.
FrameScores MatrixScores(const TransitionModel &model,
                         MatrixView<const float> log_likelihoods);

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
ForcedAlignment AlignUtterance(const AlignOptions &options,
                               const TransitionModel &model,
                               const std::string &key, FlatFst graph,
                               const FrameScores &scores);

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
