#include "nnet3train/minibatch.h"

#include <algorithm>
#include <cmath>

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

int32 FindOutputNode(const Nnet &nnet, const std::string &name, int32 dim) {
  const int32 node = FindPortNode(nnet, name);
  if (nnet.OutputDim(name) != dim)
    KALDI_ERR << "The targets of '" << name << "' have dimension " << dim
              << " but the network's output has " << nnet.OutputDim(name)
              << "; use examples that were made with the model's tree.";
  return node;
}

void FinishRequest(const NnetComputationOptions &options,
                   PlanRequest *request) {
  if (request->outputs.empty())
    KALDI_ERR << "It has no targets for any output of the network; make the "
                 "examples again.";
  int32 last_time = request->outputs[0].times.back();
  for (const Port &port : request->outputs)
    last_time = std::max(last_time, port.times.back());
  request->min_deriv_time = options.min_deriv_time;
  request->max_deriv_time = options.MaxDerivTime(last_time);
}

void StageTargets(DeviceKind kind, const NnetIo &io,
                  const TimeMajorLayout &layout, FrameTarget *target) {
  const SparseMatrix *sparse = io.features.Sparse();
  const Matrix<float> full = sparse ? Matrix<float>() : io.features.ToMatrix();
  const int32 rows = target->rows = io.features.NumRows();
  target->cols = io.features.NumCols();
  target->row_starts.Reserve(kind, rows + 1);
  target->elements.Reserve(
      kind, sparse ? sparse->NumElements() : full.Elements().size);
  target->scores.Reserve(kind, size_t{kMaxPasses} * rows);
  std::vector<int32> source_rows(rows);
  for (int32 r = 0; r < rows; ++r) source_rows[layout.rows[r]] = r;
  int32 count = 0;
  const auto add = [&](int32 column, float value) {
    if (!std::isfinite(value))
      KALDI_ERR << "The targets of '" << io.name
                << "' hold NaN or infinity; make the examples again.";
    target->elements.Data()[count++] = {column, value};
  };
  for (int32 r = 0; r < rows; ++r) {
    target->row_starts.Data()[r] = count;
    if (sparse)
      for (const auto &[column, value] : sparse->Row(source_rows[r]))
        add(column, value);
    for (int32 c = 0; c < full.NumCols(); ++c) add(c, full(source_rows[r], c));
  }
  target->row_starts.Data()[rows] = count;
}

}  // namespace

void OutputScore::Add(const OutputScore &other) {
  weight += other.weight;
  objective += other.objective;
  l2_term += other.l2_term;
}

std::string OutputScore::PerFrame() const {
  std::ostringstream text;
  text << objective / weight;
  if (l2_term != 0)
    text << " + " << l2_term / weight << " = "
         << (objective + l2_term) / weight;
  return text.str();
}

void FrameTarget::CountAccuracy(AccuracyCounts *counts) const {
  counts->total.resize(cols);
  counts->correct.resize(cols);
  for (int32 r = 0; r < rows; ++r) {
    const TargetElement *best = nullptr;
    double weight = 0;
    for (int32 i = row_starts.Data()[r]; i < row_starts.Data()[r + 1]; ++i) {
      const TargetElement &element = elements.Data()[i];
      weight += element.value;
      if (!best || element.value > best->value) best = &element;
    }
    if (!best) continue;
    counts->total[best->column] += weight;
    if (best->column == scores.Data()[r].best_column)
      counts->correct[best->column] += weight;
  }
}

void Minibatch::Stage(DeviceKind kind, const Nnet &nnet,
                      const StagingOptions &options,
                      const NnetExample &example) {
  request = inputs.Stage(kind, nnet, example.io);
  for (const NnetIo &io : example.io) {
    if (nnet.InputDim(io.name) >= 0) continue;
    const int32 node = FindOutputNode(nnet, io.name, io.features.NumCols());
    const TimeMajorLayout layout(io.name, io.indexes);
    const size_t port = request.outputs.size();
    AddPort(nnet, node, layout, &request, &request.outputs);
    if (port == frame_targets.size()) frame_targets.emplace_back();
    FrameTarget &target = frame_targets[port];
    target.name = io.name;
    target.port = port;
    target.type = nnet.GetNode(node).objective;
    StageTargets(kind, io, layout, &target);
  }
  frame_targets.resize(request.outputs.size());
  FinishRequest(options.computation, &request);
  change_norms.Reserve(kind, kMaxPasses);
}

void Minibatch::Stage(DeviceKind kind, const Nnet &nnet,
                      const StagingOptions &options,
                      const NnetChainExample &example) {
  request = inputs.Stage(kind, nnet, example.inputs);
  chain_targets.resize(example.outputs.size());
  for (size_t i = 0; i < example.outputs.size(); ++i) {
    const NnetChainSupervision &output = example.outputs[i];
    const int32 dim = output.supervision.label_dim;
    const TimeMajorLayout layout(output.name, output.indexes);
    ChainTarget &target = chain_targets[i];
    target.name = output.name;
    target.port = request.outputs.size();
    target.has_xent = options.has_xent_outputs;
    AddPort(nnet, FindOutputNode(nnet, output.name, dim), layout, &request,
            &request.outputs);
    if (target.has_xent) {
      if (nnet.OutputDim(output.name + "-xent") < 0)
        KALDI_ERR << "The network has no output named '" << output.name
                  << "-xent'; add one, or set --xent-regularize=0.";
      AddPort(nnet, FindOutputNode(nnet, output.name + "-xent", dim), layout,
              &request, &request.outputs);
    }
    target.supervision.WaitAndPack(kind, output.supervision,
                                   options.applies_deriv_weights
                                       ? output.deriv_weights.View()
                                       : Span<const float>());
    target.stats.Reserve(kind, kMaxPasses);
  }
  FinishRequest(options.computation, &request);
  change_norms.Reserve(kind, kMaxPasses);
}

std::vector<OutputScore> Minibatch::Scores(int pass) const {
  std::vector<OutputScore> all;
  for (const ChainTarget &target : chain_targets) {
    const chain::ChainStats &stats = target.stats.Data()[pass];
    if (stats.failed)
      KALDI_WARN << "The chain objective of minibatch " << key
                 << " is not finite; it counts as -10 per frame and has no "
                    "derivative.";
    if (target.has_xent)
      all.push_back(
          {target.name + "-xent", stats.weight, stats.xent_objective});
    all.push_back({target.name, stats.weight, stats.objective, stats.l2_term});
  }
  for (const FrameTarget &target : frame_targets) {
    OutputScore score = {target.name};
    for (const FrameScore &frame : target.scores.View().Range(
             static_cast<size_t>(pass) * target.rows, target.rows))
      score.objective += frame.objective;
    if (target.type == kQuadratic) score.weight = target.rows;
    for (int32 i = 0; target.type == kLinear && i < target.NumElements(); ++i)
      score.weight += target.elements.Data()[i].value;
    all.push_back(score);
  }
  return all;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
