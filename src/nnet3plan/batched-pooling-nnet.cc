#include "nnet3plan/batched-pooling-nnet.h"

#include <algorithm>

#include "cudamatrix/statistics.h"
#include "nnet3/nnet-graph.h"
#include "nnet3plan/time-demand.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr const char *kXvectorOwner = "x-vectors";
// A tile's context is computed twice, and half of the last tile is idle.
constexpr int32 kFramesInATile = 256, kChunksInATile = 32;

// Removes all that "output" does not need.
void Trim(Nnet *nnet) {
  std::vector<int32> other_outputs;
  for (int32 node = 0; node < nnet->NumNodes(); ++node)
    if (nnet->IsOutputNode(node) && nnet->GetNodeName(node) != "output")
      other_outputs.push_back(node);
  nnet->RemoveNodes(other_outputs);
  nnet->RemoveNodes(FindOrphanNodes(*nnet));
  nnet->RemoveComponents(FindOrphanComponents(*nnet));
}

// Null unless the node applies a T.
template <typename T>
const T *ComponentOf(const Nnet &nnet, int32 node) {
  const NetworkNode &n = nnet.GetNode(node);
  return n.kind == NetworkNode::kComponent
             ? nnet.GetComponent(n.component)->As<T>()
             : nullptr;
}

// The context, if each output frame is one function of the frames of "input"
// around it, from the first to the last of that context.
std::optional<NnetContext> FixedContext(const Nnet &nnet) {
  if (!IsSimpleNnet(nnet) || nnet.InputDim("ivector") >= 0 ||
      HasOptionalDependencies(nnet) || nnet.Modulus() != 1)
    return std::nullopt;
  for (int32 node = 0; node < nnet.NumNodes(); ++node)
    for (const DescriptorPart &part : nnet.FlatInput(node))
      for (const DescriptorTerm &term : part.terms)
        if (term.time.Apply(1) == term.time.Apply(0)) return std::nullopt;
  const NnetContext context = ComputeNnetContext(nnet);
  const int32 input = nnet.GetNodeIndex("input");
  PlanRequest request;
  request.inputs = {
      {input, EvenTimes(-context.left, context.left + 1 + context.right)}};
  request.outputs = {{nnet.GetNodeIndex("output"), {0}}};
  const Times read = TimeDemand(nnet, request)[input].wanted;
  if (read.front() > 0 || read.back() < 0) return std::nullopt;
  return context;
}

}  // namespace

std::unique_ptr<BatchedPoolingNnet> BatchedPoolingNnet::IfPossible(
    const Stream &stream, MatmulPrecision precision, const Nnet &nnet) {
  Nnet before = nnet;
  Trim(&before);
  int32 node = before.NumNodes() - 1;
  while (node >= 0 && !ComponentOf<StatisticsPoolingComponent>(before, node))
    --node;
  if (node < 0) return nullptr;
  const auto pooling = *ComponentOf<StatisticsPoolingComponent>(before, node);
  const Descriptor pooled = before.GetNode(node).input;
  if (pooled.op != Descriptor::kNode || pooled.value != 1) return nullptr;
  const auto *extraction =
      ComponentOf<StatisticsExtractionComponent>(before, pooled.node);
  if (!extraction || extraction->output_period != 1 ||
      pooling.input_period != 1)
    return nullptr;

  Nnet after = before;
  NetworkNode &summary = *after.MutableNode(node);
  summary = {NetworkNode::kInput, summary.name, {}, -1, pooling.OutputDim()};
  Trim(&after);
  if (after.GetNodeIndex("input") >= 0) return nullptr;
  after.SetNodeName(after.GetNodeIndex(before.GetNodeName(node)), "input");

  before.MutableNode(before.GetNodeIndex("output"))->input =
      before.GetNode(pooled.node).input;
  Trim(&before);
  const auto of_frames = FixedContext(before),
             of_summaries = FixedContext(after);
  if (!of_frames || of_frames->left > pooling.right_context || !of_summaries ||
      of_summaries->left + of_summaries->right > 0)
    return nullptr;
  return std::make_unique<BatchedPoolingNnet>(stream, precision, before,
                                              pooling, after);
}

BatchedPoolingNnet::BatchedPoolingNnet(const Stream &stream,
                                       MatmulPrecision precision,
                                       const Nnet &before,
                                       StatisticsPoolingComponent pooling,
                                       const Nnet &after)
    : stream_(stream),
      before_(stream, before, {"output", 1, precision}),
      pooling_(std::move(pooling)),
      after_(stream, after, {"output", 1, precision}) {}

DeviceMatrix BatchedPoolingNnet::ForEachRow(NnetForward *layers,
                                            MatrixView<const float> rows,
                                            int32 tile_rows) const {
  std::vector<NnetChunk> tiles;
  for (int32 first = 0; first < rows.rows; first += tile_rows)
    tiles.push_back({0, rows.rows, first, 0, first,
                     std::min(tile_rows, rows.rows - first)});
  DeviceMatrix outputs(stream_, rows.rows, layers->OutputDim(), kXvectorOwner);
  layers->Compute(rows, {}, tiles, tile_rows, outputs);
  return outputs;
}

Matrix<float> BatchedPoolingNnet::ComputeToHost(
    Span<const Matrix<float>> chunks) {
  const int32 left = before_.LeftContext(), right = before_.RightContext();
  std::vector<float> joined;
  std::vector<RowRun> runs;
  int32 num_rows = 0;
  for (const Matrix<float> &chunk : chunks) {
    // Frames beyond the pooling's window change nothing.
    const int32 rows =
        std::min(chunk.NumRows(), pooling_.right_context + 1 + right);
    KALDI_ASSERT(rows >= FewestFrames());
    joined.insert(joined.end(), chunk.Data(), chunk.RowData(rows));
    runs.push_back({num_rows + left, rows - left - right});
    num_rows += rows;
  }
  const auto count = static_cast<int32>(chunks.size);
  const DeviceMatrix features(
      stream_, {joined.data(), num_rows, before_.InputDim()}, kXvectorOwner),
      moments(stream_, count, pooling_.InputDim(), kXvectorOwner),
      summaries(stream_, count, pooling_.OutputDim(), kXvectorOwner);
  const DeviceBuffer<RowRun> device_runs(stream_, runs, kXvectorOwner);
  MomentsOfRuns(stream_, ForEachRow(&before_, features, kFramesInATile),
                device_runs.Data(), moments);
  SummaryForward(stream_, {pooling_.output_stddevs, pooling_.variance_floor},
                 moments, summaries);
  return ToHost(stream_, ForEachRow(&after_, summaries, kChunksInATile));
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
