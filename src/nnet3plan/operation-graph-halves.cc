// The part of OperationGraph that deals with half layers and their tensors.

#include <algorithm>

#include "nnet3plan/operation-graph.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

bool IsWholePacks(int32 cols) { return cols % kHalvesInAPack == 0; }

}  // namespace

std::unique_ptr<Operation> OperationGraph::Conversion(Tensor *tensor,
                                                      Element element) {
  const int32 cols = tensor->value.cols;
  std::vector<Piece> pieces;
  for (int32 step = 0; step < tensor->NumSteps(); ++step)
    pieces.push_back({step, 0, cols, 0, {{{tensor, step, 0}, 1}}});
  return std::make_unique<CombineOperation>(
      NewTensor(tensor->times, cols, element), std::move(pieces), 1);
}

// A layer or a copy whose only reader wants floats writes those in the first
// place.
Operand OperationGraph::InFloats(Operand operand) {
  if (operand.tensor->value.IsFloat()) return operand;
  if (operand.exclusive && activations_.count(operand.tensor) == 0) {
    commands_->Widen(&operand.tensor->value);
    commands_->Widen(&operand.tensor->deriv);
    return operand;
  }
  operations_.push_back(Conversion(operand.tensor, Element::kFloat));
  return {operations_.back()->Output(), true};
}

void OperationGraph::MoveToHalves(std::vector<TensorBlock> *blocks,
                                  const Operation *reader) {
  const auto place_of = [this](const Tensor *output) {
    return std::find_if(
        operations_.begin(), operations_.end(),
        [&](const auto &operation) { return operation->Output() == output; });
  };
  const Tensor *read_into = reader ? reader->Output() : nullptr;
  for (TensorBlock &block : *blocks) {
    if (!block.tensor || block.tensor->value.IsHalf()) continue;
    Tensor *&copy = half_copies_[block.tensor];
    if (!copy || (reader && place_of(copy) > place_of(read_into))) {
      std::unique_ptr<Operation> conversion =
          Conversion(block.tensor, Element::kHalf);
      copy = conversion->Output();
      operations_.insert(place_of(read_into), std::move(conversion));
    }
    block.tensor = copy;
  }
}

std::optional<TensorBlock> OperationGraph::PackedBlock(
    const DescriptorTerm &term, int32 t) const {
  if (!demand_.Exists(term, t)) return TensorBlock{};
  const TensorBlock &block = nodes_[term.node].blocks.at(term.time.Apply(t));
  if (!IsWholePacks(block.first_col) || !IsWholePacks(block.tensor->value.cols))
    return std::nullopt;
  return block;
}

std::optional<std::vector<TensorBlock>> OperationGraph::PackedTerms(
    const std::vector<DescriptorPart> &parts, const Times &times,
    const SpliceShape &shape) const {
  for (const DescriptorPart &part : parts)
    if (part.dim != parts[0].dim || !IsWholePacks(part.dim) ||
        part.constant != 0 || part.terms.size() != 1 ||
        part.terms[0].scale != 1)
      return std::nullopt;
  std::vector<TensorBlock> terms;
  for (const int32 t : times) {
    for (const int32 offset : shape.offsets) {
      for (const DescriptorPart &part : parts) {
        const std::optional<TensorBlock> block =
            Contains(shape.readable, t + offset)
                ? PackedBlock(part.terms[0], t + offset)
                : TensorBlock{};
        if (!block) return std::nullopt;
        terms.push_back(*block);
      }
    }
  }
  return terms;
}

HalfLayerOperation *OperationGraph::AddHalfLayer(
    const std::vector<DescriptorPart> &parts, const Times &times,
    const SpliceShape &shape, const DeviceComponent &component) {
  const MatrixView<const Half> weights = component.half_weights;
  std::optional<std::vector<TensorBlock>> terms =
      PackedTerms(parts, times, shape);
  if (terms) {
    MoveToHalves(&*terms, nullptr);
  } else {
    SpliceShape padded = shape;
    padded.element = Element::kHalf;
    padded.zeros = weights.cols;
    for (const DescriptorPart &part : parts)
      padded.zeros -= part.dim * static_cast<int32>(shape.offsets.size());
    Tensor *spliced = Splice(parts, times, padded);
    terms.emplace();
    for (int32 step = 0; step < spliced->NumSteps(); ++step)
      terms->push_back({spliced, step, 0});
  }
  Tensor *output =
      NewTensor(times, weights.rows,
                IsWholePacks(weights.rows) ? Element::kHalf : Element::kFloat);
  auto layer = std::make_unique<HalfLayerOperation>(output, std::move(*terms),
                                                    component);
  half_layers_[output] = layer.get();
  operations_.push_back(std::move(layer));
  return half_layers_[output];
}

bool OperationGraph::FuseHalfBypass(Operand main,
                                    const DescriptorTerm &bypass) {
  HalfLayerOperation *layer = HalfLayerFor(main, ActivationOperation::kBypass);
  if (!layer || !IsWholePacks(main.tensor->value.cols)) return false;
  std::vector<TensorBlock> blocks;
  for (const int32 t : main.tensor->times) {
    const std::optional<TensorBlock> block = PackedBlock(bypass, t);
    // The buffers of nodes are numbered in the order in which they are filled.
    if (!block ||
        (block->tensor && block->tensor->value.id >= main.tensor->value.id))
      return false;
    blocks.push_back(*block);
  }
  MoveToHalves(&blocks, layer);
  layer->AddBypass(std::move(blocks), bypass.scale);
  return true;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
