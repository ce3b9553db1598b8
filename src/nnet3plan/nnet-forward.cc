#include "nnet3plan/nnet-forward.h"

#include <algorithm>

#include "device/device-buffer.h"
#include "device/pool-size.h"
#include "nnet3plan/chunk-rows.h"
#include "nnet3plan/nnet-runner.h"
#include "nnet3plan/scoring-nnet.h"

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

struct NnetForward::State {
  const Stream &stream;
  const bool fixed_batch_size;
  ScoringNnet model;
  NnetRunner runner;
  DeviceBuffer<NnetChunk> batch_chunks;
  DeviceBuffer<float> output_offsets;

  State(const Stream &main, const Nnet &nnet, const NnetForwardOptions &options)
      : stream(main),
        fixed_batch_size(options.fixed_batch_size),
        model(nnet, options),
        runner(main, model.nnet, {options.precision}),
        batch_chunks(main, kMaxBatchChunks, "network plan"),
        output_offsets(main, model.output_offsets, "parameters") {
    runner.Prepare(Request(1, {}));  // refuses now what it cannot compute
  }

  int32 BatchFrames() const {
    if (fixed_batch_size) return stream.OnGpu() ? kFixedGpuBatchFrames : 1;
    return stream.OnGpu() ? FitToBudget(kGpuBatchFrames, DeviceKind::kGpu)
                          : kCpuBatchFrames;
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

NnetForward::NnetForward(const Stream &stream, const Nnet &nnet,
                         const NnetForwardOptions &options)
    : state_(std::make_unique<State>(stream, nnet, options)) {}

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
    request.num_sequences = RoundedBatchSize(
        static_cast<int32>(s.fixed_batch_size ? max_chunks : count));
    s.runner.Prepare(request);
    GatherChunkFrames(s.stream, features, batch,
                      request.inputs[0].times.front(), request.num_sequences,
                      s.runner.Input(0));
    if (IvectorDim() > 0)
      GatherChunkIvectors(s.stream, ivectors, batch, s.runner.Input(1));
    s.runner.Forward();
    ScatterChunkOutputs(s.stream, s.runner.Output(0), s.output_offsets.Data(),
                        batch, request.num_sequences, output);
  }
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
