#include "online2/online-utterance-decoder.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

OnlineUtteranceDecoder::OnlineUtteranceDecoder(const OnlineModels &models,
                                               const SpeakerState &speaker,
                                               LatticeFasterDecoder *decoder)
    : models_(models),
      decoder_(decoder),
      features_(models.features.features),
      frames_(models.features.FeatureDim()) {
  const OnlineNnet2FeaturePipelineInfo &info = models.features;
  decoder->InitDecoding();
  if (info.pitch)
    pitch_.emplace(*info.pitch, info.features.dim,
                   PitchAppender::kPiecesAsGiven);
  if (info.use_cmvn)
    cmvn_.emplace(info.cmvn_opts, info.global_cmvn_stats, speaker.cmvn_stats);
  if (!info.use_ivectors) return;
  ivectors_.emplace(info.ivector_extractor_info, speaker.ivector);
  if (!info.silence_weighting_config.Active()) return;
  weighting_.emplace(models.transitions, info.silence_weighting_config,
                     models.frame_subsampling_factor);
  ivectors_->UseFrameWeights(weighting_->MaxAge());
}

void OnlineUtteranceDecoder::Accept(float samp_freq, Span<const float> samples,
                                    bool last) {
  Matrix<float> frames = features_.Accept(samp_freq, samples, last);
  if (ivectors_) ivectors_->AcceptFrames(frames, last);
  if (pitch_) frames = pitch_->Accept(samp_freq, samples, frames, last);
  if (cmvn_) cmvn_->Normalize(frames);
  frames_.Append(frames);
  if (weighting_) {
    const std::vector<FrameWeightChange> changes =
        weighting_->Update(*decoder_, NumIvectorFrames());
    ivectors_->ChangeFrameWeights(changes);
  }
  for (;;) {
    const nnet3::NnetStream::FrameRange range =
        models_.network.NextInputFrames(network_state_);
    const int32 first_output_time =
        network_state_.NumChunksDone() * models_.network.FramesPerChunk();
    if (last ? first_output_time >= frames_.End() : range.end > frames_.End())
      return;
    DecodeChunk(range, last);
  }
}

void OnlineUtteranceDecoder::DecodeChunk(nnet3::NnetStream::FrameRange range,
                                         bool input_finished) {
  Matrix<float> input(range.end - range.begin, models_.features.FeatureDim());
  frames_.TakeChunk(range.begin, input);
  Vector<float> ivector(models_.features.IvectorDim());
  if (ivectors_ && NumIvectorFrames() > 0)
    ivector = ivectors_->Ivector(NumIvectorFrames() - 1);
  const Matrix<float> scores =
      models_.network.NextChunkToHost(input, ivector, &network_state_);
  int32 count = scores.NumRows();
  if (input_finished)
    count = std::min(count, DivideRoundingUp(frames_.End(),
                                             models_.frame_subsampling_factor) -
                                decoder_->NumFramesDecoded());
  decoder_->AdvanceDecoding(scores.View().RowRange(0, count),
                            models_.acoustic_scale);
}

bool OnlineUtteranceDecoder::EndpointDetected(
    const OnlineEndpointConfig &config,
    const std::vector<bool> &is_silence) const {
  if (decoder_->NumFramesDecoded() == 0) return false;
  int32 trailing_silence = 0;
  decoder_->TraceBack(false, [&](int32 /*frame*/, int32 id) {
    trailing_silence += is_silence[id] ? 1 : 0;
    return is_silence[id];
  });
  return kaldi::EndpointDetected(
      config, decoder_->NumFramesDecoded(), trailing_silence,
      models_.features.FrameShiftInSeconds() *
          static_cast<float>(models_.frame_subsampling_factor),
      decoder_->FinalRelativeCost());
}

SpeakerState OnlineUtteranceDecoder::NextSpeakerState() const {
  SpeakerState speaker;
  if (cmvn_) speaker.cmvn_stats = cmvn_->UpdatedSpeakerStats();
  if (ivectors_) speaker.ivector = ivectors_->AdaptationState();
  return speaker;
}

}  // namespace cortado
}  // namespace kaldi
