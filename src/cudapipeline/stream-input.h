#pragma once

#include "base/span.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

// The next part of a stream, of any size. All of a stream's parts are of one
// kind.
struct StreamInput {
  enum Kind { kAudio, kFeatures, kScores };
  Kind kind = kAudio;
  // On the scale of 16-bit samples. A rate of 0 is the model's.
  Span<const float> samples = {};
  float samp_freq = 0;
  // The network's input or its unscaled output, a row for each frame. They are
  // on the host, unless they are scores and `on_device`.
  MatrixView<const float> frames = {};
  bool on_device = false;
  // Goes with features.
  Span<const float> ivector = {};
  bool is_last = false;
};

}  // namespace cortado
}  // namespace kaldi
