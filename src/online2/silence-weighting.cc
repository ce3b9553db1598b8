#include "online2/silence-weighting.h"

#include <algorithm>

#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

SilenceWeighting::SilenceWeighting(const TransitionModel &model,
                                   const OnlineSilenceWeightingConfig &config,
                                   int32 frame_subsampling_factor)
    : config_(config),
      subsampling_(frame_subsampling_factor),
      is_silence_(TransitionsOfPhones(
          model, ParseIntegers(config.silence_phones_str, ":,",
                               "--ivector-silence-weighting.silence-phones"))) {
}

std::vector<FrameWeightChange> SilenceWeighting::Update(
    const LatticeFasterDecoder &decoder, int32 num_frames) {
  const int32 first = FirstRevisedFrame();
  std::vector<int32> ids(std::max(0, decoder.NumFramesDecoded() - first));
  decoder.TraceBack(false, [&](int32 frame, int32 id) {
    if (frame >= first) ids[frame - first] = id;
    return frame > first;
  });

  return Update(ids, num_frames);
}

std::vector<FrameWeightChange> SilenceWeighting::Update(
    const std::vector<int32> &ids, int32 num_frames) {
  const int32 first = FirstRevisedFrame();
  for (; static_cast<int32>(weights_.size()) > num_weighted_ - first;
       weights_.pop_front())
    before_ = weights_.front();
  num_weighted_ = DivideRoundingUp(num_frames, subsampling_);
  weights_.resize(num_weighted_ - first);

  std::vector<float> revised;
  for (auto run = ids.begin(); run != ids.end();) {
    const auto end =
        std::find_if(run, ids.end(), [&](int32 id) { return id != *run; });
    const bool too_long =
        config_.max_state_duration > 0 &&
        static_cast<float>(end - run) >= config_.max_state_duration;
    revised.insert(
        revised.end(), end - run,
        is_silence_[*run] || too_long ? config_.silence_weight : 1.0f);
    run = end;
  }
  revised.resize(weights_.size(), revised.empty() ? before_ : revised.back());

  std::vector<FrameWeightChange> changes;
  for (int32 frame = first; frame < num_weighted_; ++frame) {
    const float change = revised[frame - first] - weights_[frame - first];
    weights_[frame - first] = revised[frame - first];
    for (int32 i = 0; change != 0 && i < subsampling_; ++i)
      changes.push_back({frame * subsampling_ + i, change});
  }
  return changes;
}

}  // namespace cortado
}  // namespace kaldi
