#include "feat/endpoint-rules.h"

#include <algorithm>

#include "base/kaldi-error.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

void OnlineEndpointRule::Register(OptionsItf *options) {
  options->Register("must-contain-nonsilence", &must_contain_nonsilence,
                    "The rule needs speech on the best path");
  options->Register(
      "min-trailing-silence", &min_trailing_silence,
      "The rule needs the best path to end in this many seconds of silence");
  options->Register(
      "max-relative-cost", &max_relative_cost,
      "The rule needs a final state within this cost of the best path");
  options->Register("min-utterance-length", &min_utterance_length,
                    "The rule needs this many seconds to have been decoded");
}

void OnlineEndpointConfig::Register(OptionsItf *options) {
  options->Register(
      "endpoint.silence-phones", &silence_phones,
      "Ids of the phones that endpointing counts as silence, such as 1:2:3");
  int32 number = 0;
  for (OnlineEndpointRule *rule : {&rule1, &rule2, &rule3, &rule4, &rule5}) {
    PrefixedOptions prefixed("endpoint.rule" + std::to_string(++number),
                             options);
    rule->Register(&prefixed);
  }
}

std::vector<int32> OnlineEndpointConfig::SilencePhones() const {
  if (silence_phones.empty())
    KALDI_ERR << "Endpointing needs --endpoint.silence-phones; give it the "
                 "contents of phones/silence.csl.";
  std::vector<int32> phones =
      ParseIntegers(silence_phones, ":", "--endpoint.silence-phones");
  std::sort(phones.begin(), phones.end());
  return phones;
}

bool EndpointDetected(const OnlineEndpointConfig &config,
                      int64 num_frames_decoded, int64 trailing_silence_frames,
                      float frame_shift_in_seconds, float final_relative_cost) {
  if (num_frames_decoded == 0) return false;
  const float length =
      static_cast<float>(num_frames_decoded) * frame_shift_in_seconds;
  const float silence =
      static_cast<float>(trailing_silence_frames) * frame_shift_in_seconds;
  const auto fires = [&](const OnlineEndpointRule &rule) {
    return (length > silence || !rule.must_contain_nonsilence) &&
           silence >= rule.min_trailing_silence &&
           final_relative_cost <= rule.max_relative_cost &&
           length >= rule.min_utterance_length;
  };
  return fires(config.rule1) || fires(config.rule2) || fires(config.rule3) ||
         fires(config.rule4) || fires(config.rule5);
}

}  // namespace cortado
}  // namespace kaldi
