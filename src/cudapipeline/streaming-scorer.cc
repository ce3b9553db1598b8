#include "cudapipeline/streaming-scorer.h"

#include <algorithm>
#include <deque>

namespace kaldi {
inline namespace cortado {

namespace {

size_t Aligned(size_t bytes) { return RoundUpToMultiple<size_t>(bytes, 256); }

MatrixView<const float> TakeRows(int32 most, MatrixView<const float> *frames) {
  const MatrixView<const float> taken =
      frames->RowRange(0, std::min(most, frames->rows));
  *frames = frames->RowRange(taken.rows, frames->rows - taken.rows);
  return taken;
}

}  // namespace

StreamingScorer::Network StreamingScorer::UploadAndWait(
    const Stream &stream, MatmulPrecision precision,
    const RecognizerModels &models, const OnlinePipelineConfig &config) {
  const nnet3::NnetChunkOptions &chunks = config.compute_opts;
  return nnet3::BatchedNnetStream::UploadAndWait(
      stream, models.acoustic.GetNnet(),
      models.ForwardOptions(chunks.frame_subsampling_factor, precision),
      chunks.frames_per_chunk,
      chunks.ExtraContextOf(/*is_first=*/true, /*is_last=*/false).left);
}

StreamingScorer::StreamingScorer(const Stream &stream, const Network &network,
                                 const RecognizerModels &models,
                                 const OnlinePipelineConfig &config,
                                 DeviceKind sized_for)
    : stream_(stream),
      models_(models),
      subsampling_(config.compute_opts.frame_subsampling_factor),
      most_in_a_step_(nnet3::BatchedNnetStream::TileSize(*network, sized_for)),
      network_(stream, network, most_in_a_step_),
      network_bytes_(Aligned(nnet3::BatchedNnetStream::ChannelBytes(*network))),
      scores_(stream,
              static_cast<size_t>(most_in_a_step_) *
                  (FramesPerChunk() / subsampling_) *
                  AlignedStride(network_.OutputDim()),
              "scores") {
  if (!config.use_gpu_feature_extraction ||
      !StreamingFrontEnd::Supports(models.features))
    return;
  front_end_.emplace(models.features, stream, FramesPerChunk() + RightContext(),
                     sized_for);
  front_end_bytes_ = Aligned(front_end_->ChannelBytes());
}

StreamingScorer::Channel StreamingScorer::NewChannel(char *memory) const {
  Channel channel;
  channel.on_device_ = StreamingFrontEnd::Channel(memory);
  channel.network_ =
      nnet3::BatchedNnetStream::Channel(memory + front_end_bytes_);
  return channel;
}

// A first chunk has all the context, and so the most frames.
void StreamingScorer::RehearseLargestStep(char *memory) {
  const Framing &framing = models_.features.features.framing;
  const std::vector<float> silence(
      static_cast<size_t>(2 * FramesPerChunk() + RightContext()) *
          framing.shift +
      framing.length);
  std::deque<Channel> channels;
  std::vector<Channel *> all;
  for (int32 i = 0; i < most_in_a_step_; ++i) {
    all.push_back(
        &channels.emplace_back(NewChannel(memory + i * ChannelBytes())));
    StreamInput input{StreamInput::kAudio, silence};
    input.is_last = true;  // or pitch would wait for more
    Feed(all.back(), &input);
  }
  ComputeInputs(all);
}

void StreamingScorer::Start(Channel *channel, const StreamInput &input) const {
  const float model_rate = models_.features.GetSamplingFrequency();
  const float rate = input.samp_freq == 0 ? model_rate : input.samp_freq;
  if (channel->kind_) {
    if (channel->kind_ != input.kind)
      KALDI_ERR
          << "A stream takes audio, features or scores, but only one of them.";
    if (rate != channel->samp_freq_ && !input.samples.Empty())
      KALDI_ERR << "The sample rate changed from " << channel->samp_freq_
                << " to " << rate << " Hz; start a new stream.";
    return;
  }
  channel->kind_ = input.kind;
  channel->samp_freq_ = rate;
  if (models_.features.features.NeedsResampling(rate))
    channel->resampler_.emplace(rate, model_rate);
  if (input.kind == StreamInput::kFeatures ||
      (input.kind == StreamInput::kAudio && !front_end_))
    channel->on_host_ = std::make_unique<HostFrontEnd>(models_, subsampling_);
}

void StreamingScorer::TakeSlice(Channel *channel, StreamInput *input) const {
  if (input->kind == StreamInput::kFeatures) {
    channel->on_host_->AcceptFeatures(
        TakeRows(FramesPerChunk(), &input->frames), input->ivector);
    channel->ended_ = input->is_last && input->frames.rows == 0;
    return;
  }
  Span<const float> slice = input->samples.Range(
      0, std::min<size_t>(SamplesPerChunk(), input->samples.size));
  input->samples =
      input->samples.Range(slice.size, input->samples.size - slice.size);
  const bool last = channel->ended_ = input->is_last && input->samples.Empty();
  if (!AllFinite(slice))
    KALDI_ERR
        << "The audio has a sample that is NaN or infinite; check its source.";
  std::vector<float> resampled;
  if (channel->resampler_) {
    channel->resampler_->Accept(slice, last, &resampled);
    slice = resampled;
  }
  if (channel->on_host_) return channel->on_host_->AcceptSamples(slice, last);
  StreamingFrontEnd::Accept(slice, last, &channel->on_device_);
}

int64 StreamingScorer::NumFramesReady(const Channel &channel) const {
  return channel.on_host_ ? channel.on_host_->NumFramesReady()
                          : front_end_->NumFramesReady(channel.on_device_);
}

int32 StreamingScorer::NumOutputsReady(const Channel &channel) const {
  const int64 num_frames = NumFramesReady(channel);
  if (!channel.ended_ &&
      num_frames < network_.NextInputFrames(channel.network_).end)
    return 0;
  const int64 left =
      num_frames - channel.network_.NumChunksDone() * FramesPerChunk();
  return DivideRoundingUp(
      static_cast<int32>(std::clamp<int64>(left, 0, FramesPerChunk())),
      subsampling_);
}

bool StreamingScorer::Feed(Channel *channel, StreamInput *input) const {
  const bool is_empty = input->samples.Empty() && input->frames.rows == 0;
  // Nothing shows the kind or the rate of an empty part.
  if (!is_empty) Start(channel, *input);
  if (!channel->kind_) return false;
  input->kind = *channel->kind_;
  if (input->kind == StreamInput::kScores) {
    if (!is_empty && input->frames.cols != network_.OutputDim())
      KALDI_ERR << "The scores have " << input->frames.cols
                << " columns but the model has " << network_.OutputDim()
                << " pdfs; use scores from the same model.";
    return !is_empty;
  }
  while (NumOutputsReady(*channel) == 0) {
    if (channel->ended_ ||
        (input->samples.Empty() && input->frames.rows == 0 && !input->is_last))
      return false;
    TakeSlice(channel, input);
  }
  return true;
}

StreamingScorer::Inputs StreamingScorer::ComputeInputs(
    const std::vector<Channel *> &channels) {
  std::vector<StreamingFrontEnd::Step> steps;
  int32 num_rows = 0, rows_on_device = 0;
  for (Channel *channel : channels) {
    const auto range = network_.NextInputFrames(channel->network_);
    num_rows += range.Count();
    if (channel->on_host_) continue;
    steps.push_back({&channel->on_device_, range.begin, range.end});
    rows_on_device = num_rows;
  }
  const auto count = static_cast<int32>(channels.size());
  const auto first_on_host = static_cast<int32>(steps.size());
  Inputs inputs{{stream_, num_rows, models_.features.FeatureDim(), "features"},
                {stream_, count, models_.features.IvectorDim(), "features"}};
  if (!steps.empty())
    front_end_->Compute(steps, inputs.features, inputs.ivectors);
  if (first_on_host < count)
    ComputeInputsOnHost(
        {&channels[first_on_host], channels.size() - steps.size()},
        inputs.features.View().RowRange(rows_on_device,
                                        num_rows - rows_on_device),
        inputs.ivectors.View().RowRange(first_on_host, count - first_on_host));
  return inputs;
}

void StreamingScorer::ComputeInputsOnHost(Span<Channel *const> channels,
                                          MatrixView<float> features,
                                          MatrixView<float> ivectors) const {
  Matrix<float> host_features(features.rows, features.cols),
      host_ivectors(ivectors.rows, ivectors.cols);
  for (int32 i = 0, row = 0; i < ivectors.rows; ++i) {
    Channel &channel = *channels[i];
    const auto range = network_.NextInputFrames(channel.network_);
    channel.on_host_->Compute(range.begin,
                              host_features.View().RowRange(row, range.Count()),
                              host_ivectors.Row(i));
    row += range.Count();
  }
  Upload(stream_, host_features, features);
  Upload(stream_, host_ivectors, ivectors);
}

std::vector<MatrixView<const float>> StreamingScorer::Score(
    Span<const Step> steps) {
  const int32 outputs = FramesPerChunk() / subsampling_,
              dim = network_.OutputDim();
  const auto count = static_cast<int32>(steps.size);
  KALDI_ASSERT(count <= most_in_a_step_);
  const MatrixView<float> all(scores_.Data(), count * outputs, dim,
                              AlignedStride(dim));

  std::vector<MatrixView<const float>> scores(count);
  std::vector<int32> order;
  for (int32 i = 0; i < count; ++i) {
    StreamInput &input = *steps[i].input;
    if (input.kind != StreamInput::kScores) {
      order.push_back(i);
      continue;
    }
    scores[i] = TakeRows(outputs, &input.frames);
    if (input.on_device || !stream_.OnGpu()) continue;
    Upload(stream_, scores[i], all.RowRange(i * outputs, scores[i].rows));
    scores[i] = all.RowRange(i * outputs, scores[i].rows);
  }
  if (order.empty()) return scores;

  std::stable_partition(order.begin(), order.end(),
                        [&](int32 i) { return !steps[i].channel->on_host_; });
  std::vector<Channel *> channels;
  std::vector<nnet3::BatchedNnetStream::Step> network_steps;
  int32 num_rows = 0;
  for (const int32 i : order) {
    Channel &channel = *steps[i].channel;
    scores[i] = all.RowRange(i * outputs, NumOutputsReady(channel));
    network_steps.push_back({&channel.network_, num_rows,
                             static_cast<int32>(channels.size()), i * outputs,
                             scores[i].rows});
    channels.push_back(&channel);
    num_rows += network_.NextInputFrames(channel.network_).Count();
  }
  const Inputs inputs = ComputeInputs(channels);
  network_.Compute(inputs.features, inputs.ivectors, network_steps, all);
  return scores;
}

}  // namespace cortado
}  // namespace kaldi
