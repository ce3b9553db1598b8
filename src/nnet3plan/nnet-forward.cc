#include "nnet3plan/nnet-forward.h"

#include <algorithm>

#include "device/device-buffer.h"
#include "device/pool-size.h"
#include "nnet3plan/chunk-rows.h"
#include "nnet3plan/uploaded-nnet.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// Input frames in a batch: enough to fill a GPU, or to stay in a CPU's cache.
constexpr int32 kGpuBatchFrames = 96 * 1024, kCpuBatchFrames = 768;
// Smaller, since half of one goes to padding in each call.
constexpr int32 kFixedGpuBatchFrames = 32 * 1024;
// A batch's chunks stay small enough to upload without waiting.
constexpr int32 kMaxBatchChunks = 2048;

// Few sizes mean few plans, and at most a quarter more work.
int32 RoundedBatchSize(int32 chunks) {
  int32 unit = 1;
  while (unit * 8 <= chunks) unit *= 2;
  return RoundUpToMultiple(chunks, unit);
}

}  // namespace

struct NnetForward::Model {
  Model(const Stream &stream, const Nnet &nnet,
        const NnetForwardOptions &options)
      : fixed_batch_size(options.fixed_batch_size),
        on_host(nnet, options),
        on_device(stream, on_host, options.precision) {}

  const bool fixed_batch_size;
  const ScoringNnet on_host;
  const UploadedNnet on_device;
};

struct NnetForward::State {
  const Stream &stream;
  const std::shared_ptr<const Model> shared;
  const ScoringNnet &model;
  const std::unique_ptr<NnetRunner> runner;
  DeviceBuffer<NnetChunk> batch_chunks;
  bool pads_fully = false;

  State(const Stream &main, std::shared_ptr<const Model> uploaded)
      : stream(main),
        shared(std::move(uploaded)),
        model(shared->on_host),
        runner(shared->on_device.NewRunner(main)),
        batch_chunks(main, kMaxBatchChunks, "network plan") {
    runner->Prepare(Request(1, {}));  // refuses now what it cannot compute
    pads_fully = shared->fixed_batch_size && !runner->RoundsAlikeInAnyBatch();
  }

  int32 BatchFrames() const {
    if (!stream.OnGpu()) return shared->fixed_batch_size ? 1 : kCpuBatchFrames;
    if (pads_fully) return kFixedGpuBatchFrames;
    return FitToBudget(
        shared->fixed_batch_size ? kFixedGpuBatchFrames : kGpuBatchFrames,
        DeviceKind::kGpu);
  }

  // The sequences that `count` chunks are padded to, in batches of up to
  // `most`.
  int32 PaddedSize(int32 count, int32 most) const {
    if (pads_fully) return most;
    if (!shared->fixed_batch_size) return RoundedBatchSize(count);
    // Planning a size takes as long as running it several times.
    constexpr int32 kSizes = 4;
    return std::min(most,
                    RoundUpToMultiple(count, DivideRoundingUp(most, kSizes)));
  }

  PlanRequest Request(int32 outputs, ExtraContext extra) const {
    PlanRequest request;
    const int32 left = model.context.left + extra.left,
                right = model.context.right + extra.right;
    request.inputs = {
        {model.input,
         EvenTimes(-left,
                   left + (outputs - 1) * model.subsampling + 1 + right)}};
    if (model.ivector >= 0) request.inputs.push_back({model.ivector, {0}});
    request.outputs = {
        {model.output, EvenTimes(0, outputs, model.subsampling)}};
    return request;
  }
};

std::shared_ptr<const NnetForward::Model> NnetForward::UploadAndWait(
    const Stream &stream, const Nnet &nnet, const NnetForwardOptions &options) {
  return std::make_shared<Model>(stream, nnet, options);
}

NnetForward::NnetForward(const Stream &stream,
                         std::shared_ptr<const Model> model)
    : state_(std::make_unique<State>(stream, std::move(model))) {}

NnetForward::~NnetForward() = default;

int32 NnetForward::InputDim() const { return state_->model.InputDim(); }
int32 NnetForward::IvectorDim() const { return state_->model.IvectorDim(); }
int32 NnetForward::OutputDim() const { return state_->model.OutputDim(); }
int32 NnetForward::LeftContext() const { return state_->model.context.left; }
int32 NnetForward::RightContext() const { return state_->model.context.right; }

int32 NnetForward::OutputsPerChunk(int32 frames_per_chunk) const {
  return state_->model.RoundedChunkFrames(frames_per_chunk) /
         state_->model.subsampling;
}

void NnetForward::Compute(MatrixView<const float> features,
                          MatrixView<const float> ivectors,
                          Span<const NnetChunk> chunks, int32 outputs_per_chunk,
                          MatrixView<float> output, ExtraContext extra) {
  if (chunks.Empty()) return;
  State &s = *state_;
  KALDI_ASSERT(features.cols == InputDim() && output.cols == OutputDim());
  KALDI_ASSERT(IvectorDim() == 0 || ivectors.cols == IvectorDim());
  for (const NnetChunk &chunk : chunks)
    KALDI_ASSERT(chunk.num_feature_rows > 0 &&
                 chunk.num_outputs <= outputs_per_chunk);
  PlanRequest request = s.Request(outputs_per_chunk, extra);
  const int32 frames = s.BatchFrames();
  const auto max_chunks = static_cast<size_t>(RoundedBatchSize(
      std::clamp(frames / static_cast<int32>(request.inputs[0].times.size()), 1,
                 kMaxBatchChunks)));
  for (size_t first = 0; first < chunks.size; first += max_chunks) {
    const size_t count = std::min(max_chunks, chunks.size - first);
    const Span<NnetChunk> batch = s.batch_chunks.View().Range(0, count);
    s.stream.Upload(batch.data, &chunks[first], count * sizeof(NnetChunk));
    request.num_sequences =
        s.PaddedSize(static_cast<int32>(count), static_cast<int32>(max_chunks));
    s.runner->Prepare(request);
    GatherChunkFrames(s.stream, features, batch,
                      request.inputs[0].times.front(), request.num_sequences,
                      s.runner->Input(0));
    if (IvectorDim() > 0)
      GatherChunkIvectors(s.stream, ivectors, batch, s.runner->Input(1));
    s.runner->Forward();
    ScatterChunkOutputs(s.stream, s.runner->Output(0),
                        s.shared->on_device.OutputOffsets(), batch,
                        request.num_sequences, output);
  }
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
