// I-vectors that follow an utterance as its frames arrive.

#pragma once

#include <map>
#include <vector>

#include "feat/frame-queue.h"
#include "ivector/ivector-stats.h"
#include "ivector/online-ivector-config.h"

namespace kaldi {
inline namespace cortado {

// What one utterance passes on to its speaker's next. Empty at first.
struct IvectorAdaptationState {
  Matrix<double> cmvn_stats;
  IvectorStats stats;
};

struct FrameWeightChange {
  int32 frame;
  float change;
};

// Totals for log lines.
struct IvectorDiagnostics {
  double ubm_log_like_per_frame = 0;
  double objective_gain_per_frame = 0;
};

class OnlineIvectorEstimator {
 public:
  // `info` must outlive this object.
  OnlineIvectorEstimator(const OnlineIvectorExtractionInfo &info,
                         const IvectorAdaptationState &speaker);

  // Takes features before normalisation; `last` ends the utterance.
  void AcceptFrames(MatrixView<const float> frames, bool last);
  // Lags the input by the splicing's right context until the end.
  int32 NumFramesReady() const;

  // Frames weigh 1 and memory is bounded, unless this is called before the
  // first Ivector(). Frames then start at weight 0, and a frame's weight can be
  // changed until it is `max_age` frames older than the last one asked for.
  void UseFrameWeights(int32 max_age);
  void ChangeFrameWeights(Span<const FrameWeightChange> changes);

  // As a network takes it, less the prior offset. `frame` must be ready, and no
  // earlier than in the previous call.
  Vector<float> Ivector(int32 frame);
  // Ivector(0), Ivector(step) and so on, for all the frames that are ready. It
  // takes the place of those calls, and is faster.
  Matrix<float> IvectorsAtEach(int32 step);

  IvectorAdaptationState AdaptationState() const;
  IvectorDiagnostics Diagnostics() const;

 private:
  struct WeighedFrames {
    Matrix<float> frames;  // as the extractor takes them
    std::vector<std::vector<GaussianPosterior>> posteriors;
  };

  // Adds what is due up to `frame` to the statistics.
  void AccumulateThrough(int32 frame);
  void Accumulate(int32 first_frame, const std::vector<float> &weights);
  WeighedFrames Weigh(int32 first_frame, const std::vector<float> &weights);
  void Refine();
  Vector<float> Estimate() const;
  Matrix<float> Project(const FrameQueue &queue, int32 first,
                        int32 count) const;

  const OnlineIvectorExtractionInfo &info_;
  OnlineCmvn cmvn_;
  FrameQueue raw_, normalized_;
  bool finished_ = false;
  bool weighted_ = false;
  int32 max_weight_age_ = 0;
  std::map<int32, float> pending_weights_;
  int32 num_accumulated_ = 0;
  IvectorStats stats_;
  Vector<double> ivector_;
  double ubm_log_like_ = 0;
  double total_weight_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
