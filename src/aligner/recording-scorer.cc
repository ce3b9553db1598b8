#include "aligner/recording-scorer.h"

#include <algorithm>
#include <optional>

#include "feat/channel-mix.h"
#include "feat/feature-computer.h"
#include "feat/pitch.h"
#include "ivector/online-ivector.h"
#include "nnet3plan/nnet-stream.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kFramesPerChunk = 300;

// Every chunk is a new utterance to the i-vector, which so forgets all but the
// last --max-remembered-frames.
class ChunkScorer {
 public:
  ChunkScorer(const Stream &stream, const RecognizerModels &models,
              const nnet3::NnetForwardOptions &options)
      : info_(models.features),
        subsampling_(options.frame_subsampling_factor),
        network_(stream, models.acoustic.GetNnet(), options, kFramesPerChunk),
        computer_(info_.features),
        frames_(info_.FeatureDim()) {
    if (info_.pitch) pitch_.emplace(*info_.pitch, info_.features.dim);
    if (info_.use_cmvn) cmvn_.emplace(info_.cmvn_opts, info_.global_cmvn_stats);
  }

  void Accept(float rate, Span<const float> samples, bool last,
              const std::function<void(MatrixView<const float>)> &take) {
    Matrix<float> features = computer_.Accept(rate, samples, last);
    if (pitch_) features = pitch_->Accept(rate, samples, features, last);
    frames_.Append(features);
    for (;;) {
      const auto [begin, end] = network_.NextInputFrames(state_);
      const int32 num_left =
          frames_.End() - state_.NumChunksDone() * network_.FramesPerChunk();
      if (last ? num_left <= 0 : end > frames_.End()) return;
      const Matrix<float> scores = NextChunk(begin, end);
      take(scores.View().RowRange(
          0, std::min(scores.NumRows(),
                      DivideRoundingUp(num_left, subsampling_))));
    }
  }

 private:
  Matrix<float> NextChunk(int32 begin, int32 end) {
    Matrix<float> input(end - begin, info_.FeatureDim());
    frames_.TakeChunk(begin, input);
    const int32 first = std::max(begin, 0),
                count = std::min(end, frames_.End()) - first;
    if (info_.use_ivectors && count > 0) {
      OnlineIvectorEstimator estimator(info_.ivector_extractor_info, speaker_);
      estimator.AcceptFrames(input.View()
                                 .RowRange(first - begin, count)
                                 .ColRange(0, info_.features.dim),
                             true);
      ivector_ = estimator.Ivector(count - 1);
      speaker_ = estimator.AdaptationState();
    }
    if (cmvn_) cmvn_->Normalize(input);
    return network_.NextChunkToHost(input, ivector_, &state_);
  }

  const OnlineNnet2FeaturePipelineInfo &info_;
  const int32 subsampling_;
  nnet3::NnetStream network_;
  nnet3::NnetStreamState state_;
  FeatureComputer computer_;
  std::optional<PitchAppender> pitch_;
  FrameQueue frames_;
  std::optional<OnlineCmvn> cmvn_;
  IvectorAdaptationState speaker_;
  Vector<float> ivector_;
};

}  // namespace

double ScoreRecording(
    const Stream &stream, const RecognizerModels &models,
    const nnet3::NnetForwardOptions &options, std::istream &audio,
    int32 channel, const std::function<void(MatrixView<const float>)> &take) {
  ChunkScorer scorer(stream, models, options);
  float rate = 0;
  double seconds = 0;
  ReadWaveInBlocks(audio, [&](const WaveData &block) {
    rate = block.SampFreq();
    seconds += static_cast<double>(block.NumSamples()) / rate;
    if (channel != kMixOfChannels) ChooseChannel(block, channel, "");
    const std::vector<float> samples = MonoSamples(block, channel);
    scorer.Accept(rate, samples, false, take);
  });
  scorer.Accept(rate, {}, true, take);
  return seconds;
}

}  // namespace cortado
}  // namespace kaldi
