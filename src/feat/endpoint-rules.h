// When a stream's utterance is over, judged from the decoder's best path.

#pragma once

#include <limits>
#include <string>
#include <vector>

#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

// Fires when all of its conditions hold. Times are in seconds.
struct OnlineEndpointRule {
  bool must_contain_nonsilence = true;
  float min_trailing_silence = 1;
  float max_relative_cost = std::numeric_limits<float>::infinity();
  float min_utterance_length = 0;

  void Register(OptionsItf *options);
};

// The --endpoint.* flags. Any one rule ends the utterance.
struct OnlineEndpointConfig {
  static constexpr float kAnyCost = std::numeric_limits<float>::infinity();

  std::string silence_phones;
  OnlineEndpointRule rule1{false, 5, kAnyCost, 0};
  OnlineEndpointRule rule2{true, 0.5f, 2, 0};
  OnlineEndpointRule rule3{true, 1, 8, 0};
  OnlineEndpointRule rule4{true, 2, kAnyCost, 0};
  OnlineEndpointRule rule5{false, 0, kAnyCost, 20};

  void Register(OptionsItf *options);
  // Sorted. Throws if the list is empty or malformed.
  std::vector<int32> SilencePhones() const;
};

// Frames are the decoder's, after subsampling. `final_relative_cost` is how
// much worse the best path that may end here is than the best of all.
bool EndpointDetected(const OnlineEndpointConfig &config,
                      int64 num_frames_decoded, int64 trailing_silence_frames,
                      float frame_shift_in_seconds, float final_relative_cost);

}  // namespace cortado
}  // namespace kaldi
