#include "nnet3plan/nnet-stream.h"

#include "cudamatrix/device-matrix.h"
#include "matrix/linear-algebra.h"
#include "nnet3plan/chunk-options.h"
#include "nnet3plan/nnet-runner.h"
#include "nnet3plan/stream-plans.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void NnetStreamOptions::Register(OptionsItf *options) {
  options->Register("frame-subsampling-factor", &frame_subsampling_factor,
                    "Input frames for each output frame; 3 for chain models");
  options->Register("frames-per-chunk", &frames_per_chunk,
                    "Input frames that the network takes at a time");
  options->Register(
      "extra-left-context-initial", &extra_left_context_initial,
      "Frames before the start, beyond those that the network needs");
  RegisterIgnoredComputationOptions(options);
}

struct NnetStream::Plans : StreamPlans {
  Plans(const Stream &main, const Nnet &nnet, const NnetForwardOptions &options,
        int32 frames_per_chunk, int32 extra_left_context)
      : StreamPlans(nnet, options, frames_per_chunk, extra_left_context),
        stream(main),
        runner(main, model.nnet, {options.precision}) {}

  const Stream &stream;
  NnetRunner runner;
};

NnetStream::NnetStream(const Stream &stream, const Nnet &nnet,
                       const NnetForwardOptions &options,
                       int32 frames_per_chunk, int32 extra_left_context_initial)
    : plans_(std::make_unique<Plans>(stream, nnet, options, frames_per_chunk,
                                     extra_left_context_initial)) {}

NnetStream::~NnetStream() = default;

int32 NnetStream::InputDim() const { return plans_->model.InputDim(); }
int32 NnetStream::IvectorDim() const { return plans_->model.IvectorDim(); }
int32 NnetStream::OutputDim() const { return plans_->model.OutputDim(); }
int32 NnetStream::FramesPerChunk() const { return plans_->chunk_size; }
int32 NnetStream::RightContext() const { return plans_->model.context.right; }

NnetStream::FrameRange NnetStream::NextInputFrames(
    const NnetStreamState &state) const {
  const Times &times =
      plans_->RequestAfter(state.NumChunksDone()).inputs[0].times;
  const int32 start = state.NumChunksDone() * FramesPerChunk();
  return {start + times.front(), start + times.back() + 1};
}

Matrix<float> NnetStream::NextChunkToHost(MatrixView<const float> frames,
                                          Span<const float> ivector,
                                          NnetStreamState *state) {
  const Stream &stream = plans_->stream;
  NnetRunner &runner = plans_->runner;
  const PlanRequest &request = plans_->RequestAfter(state->NumChunksDone());
  runner.Prepare(request);
  size_t port = 0;
  Upload(stream, frames, runner.Input(port++));
  if (IvectorDim() > 0) {
    const MatrixView<float> rows = runner.Input(port++);
    for (int32 r = 0; r < rows.rows; ++r)
      Upload(stream, {ivector.data, 1, static_cast<int32>(ivector.size)},
             rows.RowRange(r, 1));
  }
  for (const Matrix<float> &history : state->histories_)
    Upload(stream, history, runner.Input(port++));
  runner.Forward();
  state->histories_.clear();
  for (port = 1; port < request.outputs.size(); ++port)
    state->histories_.push_back(ToHost(stream, runner.Output(port)));
  ++state->chunks_done_;
  Matrix<float> outputs = ToHost(stream, runner.Output(0));
  for (int32 r = 0; r < outputs.NumRows(); ++r)
    Axpy(1.0f, plans_->model.output_offsets, outputs.Row(r));
  return outputs;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
