// What the model hears in a recording without its transcript.

#pragma once

#include <cstdio>
#include <memory>
#include <vector>

#include "decoder/lattice-faster-decoder.h"
#include "lat/lattice-paths.h"

namespace kaldi {
inline namespace cortado {

// It keeps each frame's scores, less that of the recogniser's best path, in a
// temporary file with a byte for each pdf.
class FirstPass {
 public:
  // `graph` and `model` must outlive this object.
  FirstPass(const DecodingGraph &graph, const TransitionModel &model,
            float acoustic_scale, int32 silence_phone);

  // Takes a row of scores for each further frame.
  void Accept(MatrixView<const float> scores);
  // Call it after the last, and before the functions below.
  void Flush();

  // A word's first frame is that of its label, which is near or in the word.
  const std::vector<TimedWord> &Words() const { return words_; }
  // By frame.
  const std::vector<bool> &IsSpeech() const { return is_speech_; }
  // For each pdf, its log-likelihood ratio to the best path.
  std::vector<float> Ratios(int32 frame) const;

 private:
  const TransitionModel &model_;
  const float acoustic_scale_;
  const int32 silence_phone_;
  LatticeFasterDecoder decoder_;
  std::vector<float> pending_scores_;
  std::vector<TimedWord> words_;
  std::vector<bool> is_speech_;
  const std::unique_ptr<std::FILE, int (*)(std::FILE *)> file_;
};

}  // namespace cortado
}  // namespace kaldi
