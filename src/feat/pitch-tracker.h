// The pitch tracker of Ghahremani, BabaAli, Povey, Riedhammer, Trmal and
// Khudanpur, "A pitch extraction algorithm tuned for automatic speech
// recognition" (2014): a Viterbi search through candidate lags.

#pragma once

#include <deque>
#include <vector>

#include "feat/framing.h"
#include "feat/pitch-options.h"
#include "feat/resample.h"
#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

class PitchTracker {
 public:
  // `options` have been checked.
  explicit PitchTracker(const PitchOptions &options);

  // Takes one piece of audio; `last` ends the utterance.
  void Accept(Span<const float> samples, bool last);
  // All frames but those that --max-frames-latency holds back.
  int64 NumFramesReady() const;
  // For each frame from `first` to `end - 1` of the best path so far, the
  // normalised cross-correlation at its pitch, and that pitch in Hz. Later
  // audio may change them.
  Matrix<float> BestPath(int64 first, int64 end) const;
  // Earlier frames will not be asked for again.
  void Release(int64 frame);

 private:
  // The candidates, and how their correlations follow from those at whole
  // samples.
  struct Lags {
    explicit Lags(const PitchOptions &options);

    std::vector<double> seconds;
    int32 first_measured, last_measured;
    Matrix<float> interpolation;
  };
  // A frame's correlations at whole samples, which the ballast draws towards
  // zero if it is large beside the product of the energies.
  struct Evidence {
    std::vector<float> correlations;
    double ballast, mean_energy_product;
  };
  struct Frame {
    std::vector<float> voicing;       // the correlations without ballast
    std::vector<int32> predecessors;  // for each candidate
  };

  int64 NumSamples() const {
    return first_sample_ + static_cast<int64>(signal_.size());
  }
  int64 NumFrames() const {
    return first_frame_ + static_cast<int64>(frames_.size());
  }
  // From the variance of the samples before `end`, which never decreases.
  double BallastUntil(int64 end);
  Evidence Correlate(int64 first_sample, double ballast, Frame *frame) const;
  void ExtendPaths(Span<const float> correlations, Frame *frame);
  void TrackAgain(double ballast);

  const PitchOptions options_;
  const Lags lags_;
  // A window also has room for the longest lag.
  const Framing framing_, windows_;
  Resampler resampler_;
  std::vector<float> signal_;
  int64 first_sample_ = 0, num_summed_ = 0;
  double sum_ = 0, sum_of_squares_ = 0;
  std::deque<Frame> frames_;
  int64 first_frame_ = 0;
  // Of the frames before --recompute-frame, until they are tracked again.
  std::vector<Evidence> early_;
  std::vector<double> costs_;
  bool has_ended_ = false;
};

}  // namespace cortado
}  // namespace kaldi
