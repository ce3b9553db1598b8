#include "nnet3plan/operation-graph.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// Null unless the descriptor is a sum of `count` terms and nothing more.
const DescriptorPart *AsPlainSum(const std::vector<DescriptorPart> &parts,
                                 size_t count) {
  return parts.size() == 1 && parts[0].constant == 0 &&
                 parts[0].terms.size() == count
             ? parts.data()
             : nullptr;
}

}  // namespace

OperationGraph::OperationGraph(const Nnet &nnet, const PlanRequest &request,
                               const TimeDemand &demand, CommandList *commands)
    : demand_(demand), commands_(commands), nodes_(nnet.NumNodes()) {
  for (const Port &port : request.outputs) ++nodes_[port.node].readers;
  for (const int32 node : demand.Order())
    if (!demand[node].computed.empty())
      for (const DescriptorPart &part : demand[node].parts)
        for (const DescriptorTerm &term : part.terms)
          ++nodes_[term.node].readers;
}

Tensor *OperationGraph::NewTensor(Times times, int64 cols, Element element) {
  const int64 rows = static_cast<int64>(times.size()) * commands_->StepRows();
  tensors_.push_back({std::move(times),
                      commands_->NewBuffer(rows, cols, element),
                      commands_->NewBuffer(rows, cols, element)});
  return &tensors_.back();
}

void OperationGraph::Define(int32 node, const Times &times, Operand operand) {
  const Times &held = operand.tensor->times;
  for (const int32 t : times) {
    const auto step =
        std::lower_bound(held.begin(), held.end(), t) - held.begin();
    nodes_[node].blocks[t] = {operand.tensor, static_cast<int32>(step), 0};
  }
  nodes_[node].exclusive = operand.exclusive && nodes_[node].readers == 1;
}

void OperationGraph::DefineRange(int32 node, const Times &times, int32 source,
                                 int32 first_col) {
  for (const int32 t : times)
    (nodes_[node].blocks[t] = nodes_[source].blocks.at(t)).first_col +=
        first_col;
}

std::optional<Selection> OperationGraph::Select(const DescriptorTerm &term,
                                                int32 dim,
                                                const Times &times) const {
  Selection selection = {nullptr, {}, term.scale};
  int32 last_step = -1;
  for (const int32 t : times) {
    selection.steps.push_back(-1);
    if (!demand_.Exists(term, t)) continue;
    const TensorBlock &block = nodes_[term.node].blocks.at(term.time.Apply(t));
    if (!selection.tensor) selection.tensor = block.tensor;
    if (block.tensor != selection.tensor || block.tensor->value.cols != dim ||
        block.step <= last_step)
      return std::nullopt;
    selection.steps.back() = last_step = block.step;
  }
  if (!selection.tensor) return std::nullopt;
  return selection;
}

std::optional<Selection> OperationGraph::AsSelection(
    const std::vector<DescriptorPart> &parts, const Times &times) const {
  const DescriptorPart *part = AsPlainSum(parts, 1);
  if (!part || part->terms[0].scale != 1) return std::nullopt;
  return Select(part->terms[0], part->dim, times);
}

std::optional<Operand> OperationGraph::AsWholeTensor(const DescriptorTerm &term,
                                                     int32 dim,
                                                     const Times &times) const {
  const std::optional<Selection> selection = Select(term, dim, times);
  if (!selection || selection->scale != 1 ||
      selection->tensor->times != times ||
      selection->steps != EvenTimes(0, selection->tensor->NumSteps()))
    return std::nullopt;
  return Operand{selection->tensor, nodes_[term.node].exclusive};
}

ActivationOperation *OperationGraph::ActivationFor(
    Operand input, ActivationOperation::Stage stage) {
  if (ActivationOperation *producer = Extensible(activations_, input, stage))
    return producer;
  if (input.tensor->value.IsHalf()) input = InFloats(input);
  auto *added = AddIn<ActivationOperation>(
      input.tensor->value.element, input.tensor->times,
      input.tensor->value.cols, input.tensor);
  return activations_[added->Output()] = added;
}

Tensor *OperationGraph::FuseBypass(const DescriptorPart &sum,
                                   const Times &times) {
  for (int i = 0; i < 2; ++i) {
    const std::optional<Operand> main =
        AsWholeTensor(sum.terms[i], sum.dim, times);
    if (main && FuseHalfBypass(*main, sum.terms[1 - i])) return main->tensor;
    ActivationOperation *producer =
        main ? Extensible(activations_, *main, ActivationOperation::kBypass)
             : nullptr;
    if (!producer) continue;
    std::optional<Selection> bypass = Select(sum.terms[1 - i], sum.dim, times);
    // Buffers are numbered in the order of the operations that fill them.
    if (!bypass || bypass->tensor->value.id >= main->tensor->value.id ||
        bypass->tensor->value.element != main->tensor->value.element)
      continue;
    producer->AddBypass(std::move(*bypass));
    return main->tensor;
  }
  return nullptr;
}

Operand OperationGraph::EvaluateAsStored(
    const std::vector<DescriptorPart> &parts, const Times &times) {
  if (const DescriptorPart *part = AsPlainSum(parts, 1))
    if (const auto whole = AsWholeTensor(part->terms[0], part->dim, times))
      return *whole;
  if (const DescriptorPart *sum = AsPlainSum(parts, 2))
    if (Tensor *fused = FuseBypass(*sum, times)) return {fused, true};
  return {Splice(parts, times, {{0}, times, 0, 0, ElementOfCopy(parts)}), true};
}

Element OperationGraph::ElementOfCopy(
    const std::vector<DescriptorPart> &parts) const {
  int64 cols = 0;
  for (const DescriptorPart &part : parts) {
    cols += part.dim;
    if (part.terms.empty()) return Element::kFloat;
    for (const DescriptorTerm &term : part.terms)
      if (const auto &blocks = nodes_[term.node].blocks;
          blocks.empty() ||
          blocks.begin()->second.tensor->value.element != Element::kBfloat)
        return Element::kFloat;
  }
  return IfWholePacks(Element::kBfloat, cols);
}

Tensor *OperationGraph::Copy(const std::vector<DescriptorPart> &parts,
                             const Times &times, float deriv_scale) {
  return Splice(parts, times, {{0}, times}, deriv_scale);
}

Tensor *OperationGraph::SumSteps(Tensor *tensor, const Times &times,
                                 const Times &offsets) {
  const Times &held = tensor->times;
  std::vector<Piece> pieces;
  for (const int32 t : times) {
    pieces.push_back(
        {static_cast<int32>(pieces.size()), 0, tensor->value.cols});
    for (auto step =
             std::lower_bound(held.begin(), held.end(), t + offsets.front());
         step != held.end() && *step <= t + offsets.back(); ++step)
      if (Contains(offsets, *step - t))
        pieces.back().terms.push_back(
            {{tensor, static_cast<int32>(step - held.begin()), 0}, 1});
  }
  return Add<CombineOperation>(times, tensor->value.cols, std::move(pieces), 1)
      ->Output();
}

Tensor *OperationGraph::Splice(const std::vector<DescriptorPart> &parts,
                               const Times &times, const SpliceShape &shape,
                               float deriv_scale) {
  std::vector<Piece> pieces;
  int32 col = 0;
  for (int32 step = 0; step < static_cast<int32>(times.size()); ++step) {
    col = 0;
    const auto add_piece = [&](int32 cols, float constant) {
      if (cols > 0) pieces.push_back({step, col, cols, constant});
      col += cols;
    };
    for (const int32 offset : shape.offsets) {
      const int32 t = times[step] + offset;
      const bool readable = Contains(shape.readable, t);
      for (const DescriptorPart &part : parts) {
        add_piece(part.dim, readable ? part.constant : 0);
        for (const DescriptorTerm &term : part.terms)
          if (readable && demand_.Exists(term, t))
            pieces.back().terms.push_back(
                {nodes_[term.node].blocks.at(term.time.Apply(t)), term.scale});
      }
    }
    add_piece(shape.ones, 1);
    add_piece(shape.zeros, 0);
  }
  return operations_
      .emplace_back(std::make_unique<CombineOperation>(
          NewTensor(times, col, shape.element), std::move(pieces), deriv_scale))
      ->Output();
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
