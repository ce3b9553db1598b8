#include "nnet3train/staged-inputs.h"

#include <algorithm>

#include "nnet3/nnet-nnet.h"
#include "nnet3plan/nnet-runner.h"
#include "nnet3plan/time-demand.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

void CopyTimeMajor(const NnetIo &io, const TimeMajorLayout &layout,
                   MatrixView<float> staged) {
  Matrix<float> expanded;
  if (!io.features.Full()) expanded = io.features.ToMatrix();
  const Matrix<float> &full =
      io.features.Full() ? *io.features.Full() : expanded;
  if (!AllFinite(full.Elements()))
    KALDI_ERR
        << "The input '" << io.name
        << "' holds NaN or infinity; make the features and the examples again.";
  for (int32 r = 0; r < full.NumRows(); ++r)
    std::copy_n(full.RowData(r), full.NumCols(),
                staged.RowData(layout.rows[r]));
}

}  // namespace

TimeMajorLayout::TimeMajorLayout(const std::string &node_name,
                                 const std::vector<Index> &indexes) {
  int64 last_sequence = 0;
  for (const Index &index : indexes) {
    if (index.x != 0 || index.t < -kMaxTimeOffset || index.t > kMaxTimeOffset)
      KALDI_ERR << "'" << node_name << "' has the index t=" << index.t
                << ", x=" << index.x << "; only x=0 and times within "
                << kMaxTimeOffset << " of 0 are supported.";
    if (index.n == 0) times.push_back(index.t);
    last_sequence = std::max<int64>(last_sequence, index.n);
  }
  SortAndUniq(&times);
  bool regular =
      (last_sequence + 1) * times.size() == indexes.size() && !times.empty();
  num_sequences = regular ? static_cast<int32>(last_sequence + 1) : 0;
  std::vector<bool> taken(indexes.size());
  for (size_t i = 0; regular && i < indexes.size(); ++i) {
    const auto step =
        std::lower_bound(times.begin(), times.end(), indexes[i].t);
    regular = indexes[i].n >= 0 && step != times.end() && *step == indexes[i].t;
    if (!regular) break;
    rows.push_back(static_cast<int32>(step - times.begin()) * num_sequences +
                   indexes[i].n);
    regular = !taken[rows.back()];
    taken[rows.back()] = true;
  }
  if (!regular)
    KALDI_ERR << "The sequences of '" << node_name
              << "' do not all have the same frames, each once; make "
                 "minibatches with nnet3-merge-egs or nnet3-chain-merge-egs.";
}

int32 FindPortNode(const Nnet &nnet, const std::string &name) {
  std::string ports;
  for (int32 node = 0; node < nnet.NumNodes(); ++node) {
    if (!nnet.IsInputNode(node) && !nnet.IsOutputNode(node)) continue;
    if (nnet.GetNodeName(node) == name) return node;
    ports += " " + nnet.GetNodeName(node);
  }
  KALDI_ERR << "The network has no input or output named '" << name
            << "', only:" << ports
            << ". Use examples and flags that were made for this network.";
}

void AddPort(const Nnet &nnet, int32 node, const TimeMajorLayout &layout,
             PlanRequest *request, std::vector<Port> *ports) {
  if (request->inputs.empty() && request->outputs.empty())
    request->num_sequences = layout.num_sequences;
  if (layout.num_sequences != request->num_sequences)
    KALDI_ERR << "'" << nnet.GetNodeName(node) << "' has "
              << layout.num_sequences << " sequences where others have "
              << request->num_sequences << "; make the examples again.";
  for (const Port &port : *ports)
    if (port.node == node)
      KALDI_ERR << "'" << nnet.GetNodeName(node)
                << "' appears twice; make the examples again.";
  ports->push_back({node, layout.times});
}

PlanRequest StagedInputs::Stage(DeviceKind kind, const Nnet &nnet,
                                const std::vector<NnetIo> &io) {
  std::vector<const NnetIo *> inputs;
  size_t size = 0;
  for (const NnetIo &next : io) {
    const int32 node = FindPortNode(nnet, next.name);
    if (!nnet.IsInputNode(node)) continue;
    if (next.features.NumCols() != nnet.NodeDim(node))
      KALDI_ERR << "The input '" << next.name << "' has dimension "
                << next.features.NumCols() << " but the network takes "
                << nnet.NodeDim(node)
                << "; use examples that were made for this network.";
    inputs.push_back(&next);
    size += next.indexes.size() * nnet.NodeDim(node);
  }
  values_.Reserve(kind, size);
  matrices_.clear();
  PlanRequest request;
  float *free_values = values_.Data();
  for (const NnetIo *input : inputs) {
    const TimeMajorLayout layout(input->name, input->indexes);
    AddPort(nnet, nnet.GetNodeIndex(input->name), layout, &request,
            &request.inputs);
    const MatrixView<float> staged(free_values, input->features.NumRows(),
                                   input->features.NumCols());
    CopyTimeMajor(*input, layout, staged);
    matrices_.push_back(staged);
    free_values = staged.RowData(staged.rows);
  }
  return request;
}

void StagedInputs::Upload(const Stream &stream,
                          const NnetRunner &runner) const {
  for (size_t port = 0; port < matrices_.size(); ++port) {
    const MatrixView<float> staged = matrices_[port];
    stream.Upload(runner.Input(port).data, staged.data,
                  sizeof(float) * staged.rows * staged.cols);
  }
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
