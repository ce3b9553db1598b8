#include "online2/silence-weighting.h"

#include <algorithm>

#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

std::vector<bool> TransitionsOfPhones(const TransitionModel &model,
                                      const std::vector<int32> &phones) {
  std::vector<bool> members(model.NumTransitionIds() + 1);
  for (int32 id = 1; id <= model.NumTransitionIds(); ++id)
    members[id] = std::find(phones.begin(), phones.end(),
                            model.TransitionIdToPhone(id)) != phones.end();
  return members;
}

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
  const int32 first =
      std::max(0, static_cast<int32>(weights_.size()) - kRevisedFrames);
  weights_.resize(DivideRoundingUp(num_frames, subsampling_));
  std::vector<int32> ids(std::max(0, decoder.NumFramesDecoded() - first));
  decoder.TraceBack(false, [&](int32 frame, int32 id) {
    if (frame >= first) ids[frame - first] = id;
    return frame > first;
  });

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
  const float before = first > 0 ? weights_[first - 1] : config_.silence_weight;
  const float latest = revised.empty() ? before : revised.back();
  revised.resize(weights_.size() - first, latest);

  std::vector<FrameWeightChange> changes;
  for (int32 frame = first; frame < static_cast<int32>(weights_.size());
       ++frame) {
    const float change = revised[frame - first] - weights_[frame];
    weights_[frame] = revised[frame - first];
    for (int32 i = 0; change != 0 && i < subsampling_; ++i)
      changes.push_back({frame * subsampling_ + i, change});
  }
  return changes;
}

}  // namespace cortado
}  // namespace kaldi
