#include "nnet3plan/nnet-stream.h"

#include <algorithm>
#include <numeric>

#include "cudamatrix/device-matrix.h"
#include "matrix/linear-algebra.h"
#include "nnet3plan/nnet-runner.h"
#include "nnet3plan/scoring-nnet.h"
#include "nnet3plan/time-demand.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// Where a chunk would read its one i-vector, a stream reads one for each
// period.
void RoundReplacedTimes(int32 period, Descriptor *descriptor) {
  if (descriptor->op == Descriptor::kReplaceT) {
    descriptor->op = Descriptor::kRound;
    descriptor->t = period;
  }
  for (Descriptor &argument : descriptor->args)
    RoundReplacedTimes(period, &argument);
}

}  // namespace

// Times count from each chunk's first output. A request's inputs are the new
// frames, the new i-vectors if any, and the histories; its outputs are the
// scores and the next histories. The last request serves all later chunks.
struct NnetStream::Plans {
  const Stream &stream;
  ScoringNnet model;
  int32 chunk_size;
  std::vector<PlanRequest> requests;
  std::unique_ptr<NnetRunner> runner;

  Plans(const Stream &main, const Nnet &nnet, const NnetForwardOptions &options,
        int32 frames_per_chunk, int32 extra_left_context)
      : stream(main),
        model(nnet, options),
        chunk_size(model.RoundedChunkFrames(frames_per_chunk)) {
    if (extra_left_context < 0 || extra_left_context > kMaxTimeOffset)
      KALDI_ERR << "--extra-left-context-initial is " << extra_left_context
                << "; it must be from 0 to " << kMaxTimeOffset << ".";
    for (int32 node = 0; node < model.nnet.NumNodes(); ++node)
      RoundReplacedTimes(chunk_size, &model.nnet.MutableNode(node)->input);
    PlanRequest next =
        NewInputsFrom(-model.context.left - extra_left_context, true);
    while (requests.empty() || next.inputs != requests.back().inputs) {
      requests.push_back(std::move(next));
      next = NewInputsFrom(model.context.right, false);
      KeepHistories(&requests.back(), &next);
    }
    runner = std::make_unique<NnetRunner>(main, model.nnet,
                                          NnetRunnerOptions{options.precision});
  }

  // An i-vector is set by the first chunk whose frames reach its period.
  PlanRequest NewInputsFrom(int32 first_frame, bool is_first) const {
    const int32 end = chunk_size + model.context.right,
                last_period = (end - 1) / chunk_size,
                first_period = is_first
                                   ? DivideRoundingDown(first_frame, chunk_size)
                                   : last_period;
    PlanRequest request;
    request.inputs = {{model.input, EvenTimes(first_frame, end - first_frame)}};
    if (model.ivector >= 0)
      request.inputs.push_back(
          {model.ivector,
           EvenTimes(first_period * chunk_size, last_period - first_period + 1,
                     chunk_size)});
    request.outputs = {
        {model.output,
         EvenTimes(0, chunk_size / model.subsampling, model.subsampling)}};
    return request;
  }

  // The next chunk wants nothing earlier than this one did, a chunk later.
  void KeepHistories(PlanRequest *request, PlanRequest *next) const {
    const TimeDemand demand(model.nnet, *request);
    for (const int32 node : demand.Order()) {
      if (model.nnet.GetNode(node).kind == NetworkNode::kDimRange) continue;
      Times kept;
      for (const Times *known : {&demand[node].given, &demand[node].computed})
        for (const int32 t : *known)
          if (t >= demand[node].wanted.front() + chunk_size) kept.push_back(t);
      if (kept.empty()) continue;
      SortAndUniq(&kept);
      request->outputs.push_back({node, kept});
      for (int32 &t : kept) t -= chunk_size;
      next->inputs.push_back({node, std::move(kept)});
    }
  }

  const PlanRequest &RequestFor(const NnetStreamState &state) const {
    return requests[std::min<size_t>(state.NumChunksDone(),
                                     requests.size() - 1)];
  }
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
  const Times &times = plans_->RequestFor(state).inputs[0].times;
  const int32 start = state.NumChunksDone() * FramesPerChunk();
  return {start + times.front(), start + times.back() + 1};
}

Matrix<float> NnetStream::NextChunkToHost(MatrixView<const float> frames,
                                          Span<const float> ivector,
                                          NnetStreamState *state) {
  const Stream &stream = plans_->stream;
  NnetRunner &runner = *plans_->runner;
  const PlanRequest &request = plans_->RequestFor(*state);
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
