// Pitch features, of whole utterances and of streams.

#pragma once

#include <memory>

#include "base/random.h"
#include "feat/frame-queue.h"
#include "feat/pitch-options.h"
#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

// `samples` are at the rate of `config`, which has been checked.
Matrix<float> ComputePitch(const PitchConfig &config,
                           Span<const float> samples);

// From the tracker's frames to features for recognition, in the order of the
// first four options, which have been checked.
Matrix<float> ProcessPitch(const ProcessPitchOptions &options,
                           MatrixView<const float> pitch, Rng *rng);

class OnlinePitch;

// Appends pitch to a stream's other features, in bounded memory. A frame waits
// for --normalization-right-context more, less --delay.
class PitchAppender {
 public:
  enum Pieces {
    // Of --frames-per-chunk, or else 10, so that the result does not depend on
    // how the audio is divided.
    kEvenPieces,
    kPiecesAsGiven,
  };
  PitchAppender(const PitchConfig &config, int32 other_dim,
                Pieces pieces = kEvenPieces);
  ~PitchAppender();

  // Takes audio at any one rate, and the other features that it has completed.
  // Returns the frames that now have both; `last` ends the utterance.
  Matrix<float> Accept(float samp_freq, Span<const float> samples,
                       MatrixView<const float> others, bool last);

 private:
  PitchConfig config_;
  std::unique_ptr<OnlinePitch> pitch_;
  FrameQueue other_frames_, pitch_frames_;
  int32 num_done_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
