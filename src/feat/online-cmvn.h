// Causal normalisation over a sliding window. Until the window has filled, the
// speaker's earlier utterances and then global statistics make up the count.

#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "feat/cmvn.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct OnlineCmvnOptions {
  int32 cmn_window = 600;
  int32 speaker_frames = 600;
  int32 global_frames = 200;
  bool normalize_mean = true;
  bool normalize_variance = false;
  std::string skip_dims;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if the options make no sense.
  void Check() const;
};

// Throws, naming the file, unless it holds usable statistics.
Matrix<double> ReadGlobalCmvnStats(const std::string &rxfilename);

// Normalises one value by the statistics of its dimension.
KALDI_HD inline float NormalizeByStats(float value, double sum,
                                       double sum_squares, double count,
                                       bool normalize_variance) {
  const double mean = sum / count;
  if (!normalize_variance) return static_cast<float>(value - mean);
  const double variance = sum_squares / count - mean * mean;
  return static_cast<float>((value - mean) / sqrt(variance > kMinCmvnVariance
                                                      ? variance
                                                      : kMinCmvnVariance));
}

// Normalises one utterance, given in pieces of any size, in bounded memory.
class OnlineCmvn {
 public:
  // `speaker_stats` is empty for a speaker's first utterance.
  OnlineCmvn(const OnlineCmvnOptions &options, Matrix<double> global_stats,
             Matrix<double> speaker_stats = {});

  // In place. Throws if the frames are not finite or of the wrong dimension.
  void Normalize(MatrixView<float> frames);
  // What the speaker's next utterance starts from.
  const Matrix<double> &UpdatedSpeakerStats() const {
    return updated_speaker_stats_;
  }

 private:
  void SlideWindow(const float *frame);

  OnlineCmvnOptions options_;
  int32 dim_;
  Matrix<double> global_stats_, speaker_stats_, updated_speaker_stats_;
  std::vector<uint8> skipped_;
  Matrix<double> window_stats_;
  std::vector<float> window_;  // a ring of frames
  int64 num_frames_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
