#pragma once

#include <memory>
#include <optional>

#include "base/span.h"
#include "feat/endpoint-rules.h"
#include "fstext/word-boosts.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

class LazyGraphPool;

// Where one stream differs from the others of its pipeline.
struct StreamSettings {
  std::optional<bool> reset_on_endpoint;
  // The silence phones stay the pipeline's.
  std::optional<OnlineEndpointConfig> endpoint_rules;
  // A segment keeps those of these two that it began with. The second stands in
  // for a lookahead graph, and for no other.
  std::shared_ptr<const WordBoosts> boosts;
  std::shared_ptr<LazyGraphPool> graphs;
};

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
  // The segment ends with what can be decoded so far.
  bool ends_segment = false;
  // From this part on; null keeps those of the part before.
  std::shared_ptr<const StreamSettings> settings = nullptr;
};

}  // namespace cortado
}  // namespace kaldi
