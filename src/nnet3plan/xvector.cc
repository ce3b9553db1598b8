#include "nnet3plan/xvector.h"

#include <algorithm>
#include <numeric>

#include "device/pool-size.h"
#include "nnet3/nnet-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr int32 kGpuXvectorFrames = 32 * 1024, kCpuXvectorFrames = 4 * 1024;

Nnet ForTest(Nnet nnet) {
  if (nnet.InputDim("input") < 0 || nnet.OutputDim("output") < 0)
    KALDI_ERR << "The network needs nodes named 'input' and 'output'; "
                 "nnet3-copy --nnet-config can add the output.";
  PrepareForTest(&nnet);
  return nnet;
}

// Repeats the edges, if need be, to make `least` frames.
Matrix<float> Padded(MatrixView<const float> frames, int32 least) {
  Matrix<float> padded(std::max(frames.rows, least), frames.cols);
  const int32 before = (padded.NumRows() - frames.rows) / 2;
  for (int32 t = 0; t < padded.NumRows(); ++t)
    std::copy_n(frames.RowData(std::clamp(t - before, 0, frames.rows - 1)),
                frames.cols, padded.RowData(t));
  return padded;
}

}  // namespace

void XvectorOptions::Register(OptionsItf *options) {
  options->Register(
      "chunk-size", &chunk_size,
      "Average over chunks of this many frames; -1 for the whole utterance");
  options->Register("min-chunk-size", &min_chunk_size,
                    "The fewest frames of a chunk");
  options->Register(
      "pad-input", &pad_input,
      "Lengthen a shorter one by repeating its edges, instead of skipping it");
}

XvectorComputer::XvectorComputer(const Stream &stream,
                                 MatmulPrecision precision, Nnet nnet,
                                 const XvectorOptions &options, Sink sink)
    : stream_(stream),
      options_(options),
      sink_(std::move(sink)),
      nnet_(ForTest(std::move(nnet))),
      batched_(BatchedPoolingNnet::IfPossible(stream, precision, nnet_)) {
  if (batched_)
    frames_in_a_batch_ = FitToBudget(
        stream.OnGpu() ? kGpuXvectorFrames : kCpuXvectorFrames, stream.Kind());
  else
    runner_.emplace(stream, nnet_, NnetRunnerOptions{precision});
}

bool XvectorComputer::Add(const std::string &key,
                          MatrixView<const float> feats) {
  if (feats.rows > 0 && feats.cols != nnet_.InputDim("input"))
    KALDI_ERR << "The features have dimension " << feats.cols
              << " but the network takes " << nnet_.InputDim("input")
              << "; compute them as in training.";
  const int32 step = options_.chunk_size > 0
                         ? std::min(options_.chunk_size, feats.rows)
                         : feats.rows;
  Utterance utterance{key, {}};
  for (int32 first = 0; first < feats.rows; first += step)
    if (const int32 length = std::min(step, feats.rows - first);
        length >= options_.min_chunk_size || options_.pad_input)
      utterance.chunk_lengths.push_back(length);
  if (utterance.chunk_lengths.empty()) return false;
  if (const int32 last = utterance.chunk_lengths.back();
      batched_ &&
      std::max(last, options_.min_chunk_size) < batched_->FewestFrames())
    KALDI_ERR << "A chunk has " << last << " frames but the network needs "
              << batched_->FewestFrames()
              << "; raise --min-chunk-size to that.";
  int32 first = 0;
  for (const int32 length : utterance.chunk_lengths) {
    waiting_chunks_.push_back(
        Padded(feats.RowRange(first, length), options_.min_chunk_size));
    num_waiting_frames_ += waiting_chunks_.back().NumRows();
    first += length;
  }
  waiting_.push_back(std::move(utterance));
  if (num_waiting_frames_ >= frames_in_a_batch_) Flush();
  return true;
}

void XvectorComputer::Flush() {
  const auto utterances = std::exchange(waiting_, {});
  const auto chunks = std::exchange(waiting_chunks_, {});
  num_waiting_frames_ = 0;
  // A long utterance's chunks may fill many batches.
  Matrix<float> outputs(static_cast<int32>(chunks.size()),
                        nnet_.OutputDim("output"));
  for (size_t first = 0, count = 0; first < chunks.size(); first += count) {
    int64 frames = 0;
    for (count = 0;
         first + count < chunks.size() && frames <= frames_in_a_batch_; ++count)
      frames += chunks[first + count].NumRows();
    const Matrix<float> part =
        batched_ ? batched_->ComputeToHost({&chunks[first], count})
                 : ComputeAlone(chunks[first]);
    std::copy_n(part.Data(), part.Elements().size,
                outputs.RowData(static_cast<int32>(first)));
  }
  int32 row = 0;
  for (const auto &[key, lengths] : utterances) {
    const auto total =
        static_cast<float>(std::accumulate(lengths.begin(), lengths.end(), 0));
    Vector<float> xvector(outputs.NumCols());
    for (const int32 length : lengths)
      xvector.AddVec(static_cast<float>(length) / total, outputs.Row(row++));
    sink_(key, xvector);
  }
}

Matrix<float> XvectorComputer::ComputeAlone(const Matrix<float> &chunk) {
  PlanRequest request;
  request.inputs = {
      {nnet_.GetNodeIndex("input"), EvenTimes(0, chunk.NumRows())}};
  request.outputs = {{nnet_.GetNodeIndex("output"), {0}}};
  runner_->Prepare(request);
  Upload(stream_, chunk, runner_->Input(0));
  runner_->Forward();
  return ToHost(stream_, runner_->Output(0));
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
