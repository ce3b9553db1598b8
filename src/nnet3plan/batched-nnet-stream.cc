#include "nnet3plan/batched-nnet-stream.h"

#include <algorithm>

#include "nnet3plan/chunk-rows.h"
#include "nnet3plan/nnet-runner.h"
#include "nnet3plan/stream-plans.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr const char *kOwner = "network histories";

// Enough that a GPU's time goes to arithmetic rather than to launches.
int32 TileSequences(const Stream &stream, int32 chunk_frames) {
  constexpr int32 kTileFrames = 8192;
  return stream.OnGpu() ? std::clamp(kTileFrames / chunk_frames / 8 * 8, 8, 128)
                        : 1;
}

// The steps of these ports, one after another.
template <typename ViewOfPort>
std::vector<HistoryRow> RowsOfPorts(size_t first, size_t end,
                                    int32 num_sequences, ViewOfPort view_of) {
  std::vector<HistoryRow> rows;
  int64 offset = 0;
  for (size_t port = first; port < end; ++port) {
    const MatrixView<const float> view = view_of(port);
    for (int32 row = 0; row < view.rows;
         row += num_sequences, offset += view.cols)
      rows.push_back({const_cast<float *>(view.RowData(row)), view.cols,
                      view.stride, offset});
  }
  return rows;
}

}  // namespace

struct BatchedNnetStream::State : StreamPlans {
  State(const Stream &main, const Nnet &nnet, const NnetForwardOptions &options,
        int32 frames_per_chunk, int32 extra_left_context)
      : StreamPlans(nnet, options, frames_per_chunk, extra_left_context),
        stream(main),
        tile(TileSequences(main, chunk_size)),
        runner(main, model.nnet, {options.precision}),
        output_offsets(main, model.output_offsets, "parameters") {
    for (PlanRequest &request : requests) {
      request.num_sequences = tile;
      runner.Prepare(request);
      size_t floats = 0;
      for (size_t port = 1; port < request.outputs.size(); ++port)
        floats += request.outputs[port].times.size() *
                  model.nnet.NodeDim(request.outputs[port].node);
      history_floats = std::max(history_floats, floats);
    }
  }

  const Stream &stream;
  const int32 tile;
  NnetRunner runner;
  DeviceBuffer<float> output_offsets;
  size_t history_floats = 0;
};

BatchedNnetStream::BatchedNnetStream(const Stream &stream, const Nnet &nnet,
                                     const NnetForwardOptions &options,
                                     int32 frames_per_chunk,
                                     int32 extra_left_context_initial)
    : state_(std::make_unique<State>(stream, nnet, options, frames_per_chunk,
                                     extra_left_context_initial)) {}

BatchedNnetStream::~BatchedNnetStream() = default;

int32 BatchedNnetStream::OutputDim() const { return state_->model.OutputDim(); }
int32 BatchedNnetStream::FramesPerChunk() const { return state_->chunk_size; }
int32 BatchedNnetStream::RightContext() const {
  return state_->model.context.right;
}

BatchedNnetStream::FrameRange BatchedNnetStream::NextInputFrames(
    const Channel &channel) const {
  const Times &times =
      state_->RequestAfter(channel.chunks_done_).inputs[0].times;
  const int64 start = channel.chunks_done_ * FramesPerChunk();
  return {start + times.front(), start + times.back() + 1};
}

void BatchedNnetStream::Compute(MatrixView<const float> features,
                                MatrixView<const float> ivectors,
                                Span<const Step> steps,
                                MatrixView<float> output) {
  const State &s = *state_;
  std::vector<std::vector<Step>> by_request(s.requests.size());
  for (const Step &step : steps)
    by_request[&s.RequestAfter(step.channel->chunks_done_) - s.requests.data()]
        .push_back(step);
  for (const std::vector<Step> &alike : by_request)
    for (size_t first = 0; first < alike.size(); first += s.tile)
      ComputeTile(
          features, ivectors,
          {&alike[first], std::min<size_t>(s.tile, alike.size() - first)},
          output);
}

void BatchedNnetStream::ComputeTile(MatrixView<const float> features,
                                    MatrixView<const float> ivectors,
                                    Span<const Step> steps,
                                    MatrixView<float> output) {
  State &s = *state_;
  const PlanRequest &request = s.RequestAfter(steps[0].channel->chunks_done_);
  const auto num_frames = static_cast<int32>(request.inputs[0].times.size());
  std::vector<NnetChunk> host_chunks;
  std::vector<float *> host_histories;
  for (const Step &step : steps) {
    step.channel->histories_.Reserve(s.stream, s.history_floats, kOwner);
    ++step.channel->chunks_done_;
    host_histories.push_back(step.channel->histories_.Data());
    host_chunks.push_back({step.first_feature_row, num_frames, 0,
                           step.ivector_row, step.first_output_row,
                           step.num_outputs});
  }
  const DeviceBuffer<NnetChunk> chunks(s.stream, host_chunks, kOwner);
  const DeviceBuffer<float *> histories(s.stream, host_histories, kOwner);

  s.runner.Prepare(request);
  size_t port = 0;
  GatherChunkFrames(s.stream, features, chunks.View(), 0, s.tile,
                    s.runner.Input(port++));
  if (s.model.ivector >= 0) {
    const MatrixView<float> periods = s.runner.Input(port++);
    for (int32 row = 0; row < periods.rows; row += s.tile)
      GatherChunkIvectors(s.stream, ivectors, chunks.View(),
                          periods.RowRange(row, s.tile));
  }
  GatherHistories(s.stream, histories.View(), s.tile,
                  RowsOfPorts(port, request.inputs.size(), s.tile,
                              [&](size_t i) { return s.runner.Input(i); }));
  s.runner.Forward();
  ScatterChunkOutputs(s.stream, s.runner.Output(0), s.output_offsets.Data(),
                      chunks.View(), s.tile, output);
  ScatterHistories(s.stream,
                   RowsOfPorts(1, request.outputs.size(), s.tile,
                               [&](size_t i) { return s.runner.Output(i); }),
                   histories.View());
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
