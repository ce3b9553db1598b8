#include "nnet3plan/xvector.h"

#include <algorithm>

#include "cudamatrix/device-matrix.h"
#include "nnet3/nnet-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

Nnet ForTest(Nnet nnet) {
  if (nnet.InputDim("input") < 0 || nnet.OutputDim("output") < 0)
    KALDI_ERR << "The network needs nodes named 'input' and 'output'; "
                 "nnet3-copy --nnet-config can add the output.";
  PrepareForTest(&nnet);
  return nnet;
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
                                 const XvectorOptions &options)
    : stream_(stream),
      options_(options),
      nnet_(ForTest(std::move(nnet))),
      runner_(stream, nnet_, {precision}) {}

Vector<float> XvectorComputer::Compute(MatrixView<const float> feats) {
  if (feats.rows > 0 && feats.cols != nnet_.InputDim("input"))
    KALDI_ERR << "The features have dimension " << feats.cols
              << " but the network takes " << nnet_.InputDim("input")
              << "; compute them as in training.";
  const int32 step = options_.chunk_size > 0
                         ? std::min(options_.chunk_size, feats.rows)
                         : feats.rows;
  Vector<float> sum(nnet_.OutputDim("output"));
  int32 num_used = 0;
  for (int32 first = 0; first < feats.rows; first += step) {
    const int32 length = std::min(step, feats.rows - first);
    if (length < options_.min_chunk_size && !options_.pad_input) continue;
    Matrix<float> chunk(std::max(length, options_.min_chunk_size), feats.cols);
    const int32 padding = (chunk.NumRows() - length) / 2;
    for (int32 t = 0; t < chunk.NumRows(); ++t)
      std::copy_n(feats.RowData(first + std::clamp(t - padding, 0, length - 1)),
                  feats.cols, chunk.RowData(t));
    PlanRequest request;
    request.inputs = {
        {nnet_.GetNodeIndex("input"), EvenTimes(0, chunk.NumRows())}};
    request.outputs = {{nnet_.GetNodeIndex("output"), {0}}};
    runner_.Prepare(request);
    Upload(stream_, chunk, runner_.Input(0));
    runner_.Forward();
    sum.AddVec(static_cast<float>(length),
               ToHost(stream_, runner_.Output(0)).Row(0));
    num_used += length;
  }
  if (num_used == 0) return {};
  sum.Scale(1.0f / static_cast<float>(num_used));
  return sum;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
