#include "nnet3plan/half-layer-operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

BlockTable TableOf(const std::vector<TensorBlock> &blocks,
                   CommandList *commands, std::vector<Buffer> *uses) {
  if (blocks.empty()) return {};
  std::vector<Region> regions;
  for (const auto &[tensor, step, first_col] : blocks) {
    regions.push_back({tensor ? tensor->value : Buffer(), step, first_col});
    uses->push_back(regions.back().buffer);
  }
  return commands->AddBlockTable(regions);
}

}  // namespace

HalfLayerOperation::HalfLayerOperation(Tensor *output,
                                       std::vector<TensorBlock> terms,
                                       const DeviceComponent &component)
    : Operation(output), terms_(std::move(terms)) {
  layer_.num_steps = output->NumSteps();
  layer_.num_terms = static_cast<int32>(terms_.size()) / layer_.num_steps;
  layer_.term_dim = component.half_weights.cols / layer_.num_terms;
  layer_.weights = component.half_weights;
  layer_.bias = component.bias;
}

void HalfLayerOperation::AddRectifier() {
  last_stage_ = ActivationOperation::kFunction;
  layer_.rectifies = true;
}

void HalfLayerOperation::AddColumnMap(MatrixView<const float> map) {
  last_stage_ = ActivationOperation::kColumnMap;
  layer_.scale = map.RowData(0);
  layer_.offset = map.RowData(1);
}

void HalfLayerOperation::AddBypass(std::vector<TensorBlock> blocks,
                                   float scale) {
  last_stage_ = ActivationOperation::kBypass;
  bypass_ = std::move(blocks);
  layer_.bypass_scale = scale;
}

void HalfLayerOperation::WriteForward(CommandList *commands) {
  const Buffer output = Output()->value;
  std::vector<Buffer> uses = {output};
  const BlockTable terms = TableOf(terms_, commands, &uses);
  const BlockTable bypass = TableOf(bypass_, commands, &uses);
  commands->Add(
      uses, [pending = layer_, terms, bypass, output](const CommandContext &c) {
        HalfLayer layer = pending;
        layer.arena = c.arena;
        layer.step_rows = c.commands.StepRows();
        layer.terms = c[terms];
        layer.bypass = c[bypass];
        if (output.IsHalf()) {
          layer.half_output = c.Halves(output);
        } else {
          layer.float_output = c[output].data;
        }
        RunHalfLayer(c.stream, layer);
      });
}

void HalfLayerOperation::WriteBackward(CommandList * /*commands*/) {
  KALDI_ERR << "A network with weights in half precision cannot be trained.";
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
