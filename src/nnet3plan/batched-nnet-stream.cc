#include "nnet3plan/batched-nnet-stream.h"

#include <algorithm>

#include "cudamatrix/device-matrix.h"
#include "nnet3plan/chunk-rows.h"
#include "nnet3plan/stream-plans.h"
#include "nnet3plan/uploaded-nnet.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr const char *kHistoryOwner = "network histories";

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

struct BatchedNnetStream::Model : StreamPlans {
  Model(const Stream &stream, const Nnet &nnet,
        const NnetForwardOptions &options, int32 frames_per_chunk,
        int32 extra_left_context)
      : StreamPlans(nnet, options, frames_per_chunk, extra_left_context),
        on_device(stream, model, options.precision) {
    for (const PlanRequest &request : requests) {
      size_t floats = 0;
      for (size_t port = 1; port < request.outputs.size(); ++port)
        floats += request.outputs[port].times.size() *
                  model.nnet.NodeDim(request.outputs[port].node);
      history_bytes = std::max(history_bytes, floats * sizeof(float));
    }
  }

  const UploadedNnet on_device;
  size_t history_bytes = 0;
};

struct BatchedNnetStream::State {
  State(const Stream &main, std::shared_ptr<const Model> uploaded,
        int32 tile_size)
      : stream(main),
        plans(std::move(uploaded)),
        runner(plans->on_device.NewRunner(main)),
        full_tile(tile_size),
        small_tile(tile_size) {
    bool rounds_alike = true;
    for (const PlanRequest &request : plans->requests) {
      Prepare(request, full_tile);
      rounds_alike &= runner->RoundsAlikeInAnyBatch();
    }
    // Most steps have a few streams that are just starting.
    constexpr int32 kSmallShare = 8;
    if (rounds_alike) small_tile = DivideRoundingUp(full_tile, kSmallShare);
    for (const PlanRequest &request : plans->requests)
      Prepare(request, small_tile);
  }

  void Prepare(PlanRequest request, int32 tile) const {
    request.num_sequences = tile;
    runner->Prepare(request);
  }

  const Stream &stream;
  const std::shared_ptr<const Model> plans;
  const std::unique_ptr<NnetRunner> runner;
  int32 full_tile, small_tile;
};

std::shared_ptr<const BatchedNnetStream::Model>
BatchedNnetStream::UploadAndWait(const Stream &stream, const Nnet &nnet,
                                 const NnetForwardOptions &options,
                                 int32 frames_per_chunk,
                                 int32 extra_left_context_initial) {
  return std::make_shared<Model>(stream, nnet, options, frames_per_chunk,
                                 extra_left_context_initial);
}

size_t BatchedNnetStream::ChannelBytes(const Model &model) {
  return model.history_bytes;
}

// Enough that a GPU's time goes to arithmetic rather than to launches.
int32 BatchedNnetStream::TileSize(const Model &model, DeviceKind kind) {
  constexpr int32 kTileFrames = 8192;
  return kind == DeviceKind::kGpu
             ? std::clamp(kTileFrames / model.chunk_size / 8 * 8, 8, 128)
             : 1;
}

BatchedNnetStream::BatchedNnetStream(const Stream &stream,
                                     std::shared_ptr<const Model> model,
                                     int32 tile_size)
    : state_(std::make_unique<State>(stream, std::move(model), tile_size)) {}

BatchedNnetStream::~BatchedNnetStream() = default;

int32 BatchedNnetStream::OutputDim() const {
  return state_->plans->model.OutputDim();
}
int32 BatchedNnetStream::FramesPerChunk() const {
  return state_->plans->chunk_size;
}
int32 BatchedNnetStream::RightContext() const {
  return state_->plans->model.context.right;
}

BatchedNnetStream::FrameRange BatchedNnetStream::NextInputFrames(
    const Channel &channel) const {
  const Times &times =
      state_->plans->RequestAfter(channel.chunks_done_).inputs[0].times;
  const int64 start = channel.chunks_done_ * FramesPerChunk();
  return {start + times.front(), start + times.back() + 1};
}

void BatchedNnetStream::Compute(MatrixView<const float> features,
                                MatrixView<const float> ivectors,
                                Span<const Step> steps,
                                MatrixView<float> output) {
  const State &s = *state_;
  const ScoringNnet &model = s.plans->model;
  KALDI_ASSERT(steps.size == 0 ||
               (features.cols == model.InputDim() &&
                (model.ivector < 0 || ivectors.cols == model.IvectorDim())));
  const std::vector<PlanRequest> &requests = s.plans->requests;
  std::vector<std::vector<Step>> by_request(requests.size());
  for (const Step &step : steps)
    by_request[&s.plans->RequestAfter(step.channel->chunks_done_) -
               requests.data()]
        .push_back(step);
  for (const std::vector<Step> &alike : by_request) {
    for (size_t first = 0; first < alike.size(); first += s.full_tile) {
      const size_t count = std::min<size_t>(s.full_tile, alike.size() - first);
      ComputeTile(features, ivectors, {&alike[first], count},
                  static_cast<int32>(count) <= s.small_tile ? s.small_tile
                                                            : s.full_tile,
                  output);
    }
  }
}

// Work becomes a graph when it is queued a second time.
void BatchedNnetStream::WarmUp() {
  const State &s = *state_;
  for (const PlanRequest &request : s.plans->requests) {
    for (const int32 tile :
         {s.small_tile, s.small_tile, s.full_tile, s.full_tile}) {
      s.Prepare(request, tile);
      for (size_t port = 0; port < request.inputs.size(); ++port)
        Fill(s.stream, 0, s.runner->Input(port));
      s.runner->Forward();
    }
  }
}

void BatchedNnetStream::ComputeTile(MatrixView<const float> features,
                                    MatrixView<const float> ivectors,
                                    Span<const Step> steps, int32 tile,
                                    MatrixView<float> output) {
  const State &s = *state_;
  const Model &plans = *s.plans;
  const PlanRequest &request =
      plans.RequestAfter(steps[0].channel->chunks_done_);
  const auto num_frames = static_cast<int32>(request.inputs[0].times.size());
  std::vector<NnetChunk> host_chunks;
  std::vector<float *> host_histories;
  for (const Step &step : steps) {
    ++step.channel->chunks_done_;
    host_histories.push_back(
        reinterpret_cast<float *>(step.channel->histories_.Get(
            s.stream, plans.history_bytes, kHistoryOwner)));
    host_chunks.push_back({step.first_feature_row, num_frames, 0,
                           step.ivector_row, step.first_output_row,
                           step.num_outputs});
  }
  const DeviceBuffer<NnetChunk> chunks(s.stream, host_chunks, kHistoryOwner);
  const DeviceBuffer<float *> histories(s.stream, host_histories,
                                        kHistoryOwner);

  s.Prepare(request, tile);
  size_t port = 0;
  GatherChunkFrames(s.stream, features, chunks.View(), 0, tile,
                    s.runner->Input(port++));
  if (plans.model.ivector >= 0) {
    const MatrixView<float> periods = s.runner->Input(port++);
    for (int32 row = 0; row < periods.rows; row += tile)
      GatherChunkIvectors(s.stream, ivectors, chunks.View(),
                          periods.RowRange(row, tile));
  }
  GatherHistories(s.stream, histories.View(), tile,
                  RowsOfPorts(port, request.inputs.size(), tile,
                              [&](size_t i) { return s.runner->Input(i); }));
  s.runner->Forward();
  ScatterChunkOutputs(s.stream, s.runner->Output(0),
                      plans.on_device.OutputOffsets(), chunks.View(), tile,
                      output);
  ScatterHistories(s.stream,
                   RowsOfPorts(1, request.outputs.size(), tile,
                               [&](size_t i) { return s.runner->Output(i); }),
                   histories.View());
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
