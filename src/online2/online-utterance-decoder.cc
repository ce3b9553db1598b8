#include "online2/online-utterance-decoder.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

OnlineUtteranceDecoder::OnlineUtteranceDecoder(const OnlineModels &models,
                                               const SpeakerState &speaker,
                                               LatticeFasterDecoder *decoder)
    : models_(models),
      decoder_(decoder),
      features_(models.features, models.transitions,
                models.frame_subsampling_factor, speaker,
                PitchAppender::kPiecesAsGiven),
      frames_(models.features.FeatureDim()) {
  decoder->InitDecoding();
}

void OnlineUtteranceDecoder::Accept(float samp_freq, Span<const float> samples,
                                    bool last) {
  const OnlineFeatures::NewFrames frames =
      features_.Accept(samp_freq, samples, last);
  if (features_.estimator)
    features_.estimator->AcceptFrames(frames.for_ivectors, last);
  frames_.Append(frames.for_network);
  if (features_.weighting) {
    const std::vector<FrameWeightChange> changes =
        features_.weighting->Update(*decoder_, NumIvectorFrames());
    features_.estimator->ChangeFrameWeights(changes);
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
  if (features_.estimator && NumIvectorFrames() > 0)
    ivector = features_.estimator->Ivector(NumIvectorFrames() - 1);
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

}  // namespace cortado
}  // namespace kaldi
