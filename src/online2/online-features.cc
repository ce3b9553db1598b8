#include "online2/online-features.h"

namespace kaldi {
inline namespace cortado {

OnlineFeatures::OnlineFeatures(const OnlineNnet2FeaturePipelineInfo &info,
                               const TransitionModel &transitions,
                               int32 frame_subsampling_factor,
                               const SpeakerState &speaker,
                               PitchAppender::Pieces pitch_pieces)
    : computer_(info.features) {
  if (info.pitch) pitch_.emplace(*info.pitch, info.features.dim, pitch_pieces);
  if (info.use_cmvn)
    cmvn_.emplace(info.cmvn_opts, info.global_cmvn_stats, speaker.cmvn_stats);
  if (!info.use_ivectors) return;
  estimator.emplace(info.ivector_extractor_info, speaker.ivector);
  if (!info.silence_weighting_config.Active()) return;
  weighting.emplace(transitions, info.silence_weighting_config,
                    frame_subsampling_factor);
  estimator->UseFrameWeights(weighting->MaxAge());
}

OnlineFeatures::NewFrames OnlineFeatures::Accept(float samp_freq,
                                                 Span<const float> samples,
                                                 bool last) {
  NewFrames frames;
  frames.for_network = computer_.Accept(samp_freq, samples, last);
  if (estimator) frames.for_ivectors = frames.for_network;
  if (pitch_)
    frames.for_network =
        pitch_->Accept(samp_freq, samples, frames.for_network, last);
  if (cmvn_) cmvn_->Normalize(frames.for_network);
  return frames;
}

SpeakerState OnlineFeatures::NextSpeakerState() const {
  SpeakerState speaker;
  if (cmvn_) speaker.cmvn_stats = cmvn_->UpdatedSpeakerStats();
  if (estimator) speaker.ivector = estimator->AdaptationState();
  return speaker;
}

}  // namespace cortado
}  // namespace kaldi
