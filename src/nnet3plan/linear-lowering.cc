#include "nnet3plan/linear-lowering.h"

#include <algorithm>
#include <numeric>

#include "nnet3plan/convolution-operation.h"
#include "nnet3plan/linear-operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// The evenly spaced times that span `times`.
Times FilledIn(const Times &times) {
  int32 spacing = 0;
  for (const int32 t : times) spacing = std::gcd(spacing, t - times.front());
  if (spacing == 0) return times;
  return EvenTimes(times.front(), (times.back() - times.front()) / spacing + 1,
                   spacing);
}

// What the node's products take. A recurrence's are too small to gain from
// bfloats, and would pile up their rounding.
Element ElementOfProducts(const NodeLowering &at) {
  return at.on_device.rounded_weights.Empty() || at.recurrence
             ? Element::kFloat
             : Element::kBfloat;
}

// Null unless shifting the products costs less than splicing the input: the
// input is the wider, and most of it is used at every offset.
Operation *LowerWithoutSplice(const NodeLowering &at, const Times &times,
                              const Times &readable) {
  const int32 input_dim = at.component.InputDim();
  const std::optional<Selection> input =
      at.graph.AsSelection(at.parts, readable);
  const Element element = ElementOfProducts(at);
  if (!input || input->tensor->value.element != element ||
      input_dim != AlignedStride(input_dim) ||
      input_dim < 2 * at.component.OutputDim() ||
      2 * input->tensor->times.size() > 3 * times.size())
    return nullptr;
  std::vector<int32> term_steps;
  for (const int32 t : times) {
    for (const int32 offset : at.demand[at.node].offsets) {
      const auto found =
          std::lower_bound(readable.begin(), readable.end(), t + offset);
      term_steps.push_back(found != readable.end() && *found == t + offset
                               ? input->steps[found - readable.begin()]
                               : -1);
    }
  }
  return at.graph.AddIn<LinearOperation>(
      element, times, at.component.OutputDim(), input->tensor, at.Map(),
      std::move(term_steps));
}

// `times` holds those of the node, and perhaps more.
Operand LowerLinear(const NodeLowering &at, const Times &times) {
  const Times &offsets = at.demand[at.node].offsets;
  const Times readable = at.demand.InputTimes(at.node, at.times);
  if (!at.on_device.half_weights.Empty() && !at.recurrence)
    return {
        at.graph
            .AddHalfLayer(at.parts, at.times, {offsets, readable}, at.on_device)
            ->Output(),
        true};
  const MatrixView<float> weights = at.on_device.weights;
  const int32 spliced_dim =
                  at.component.InputDim() * static_cast<int32>(offsets.size()),
              bias_dim = weights.cols - spliced_dim;
  if (bias_dim == 0 && offsets.size() > 1 && !at.recurrence)
    if (Operation *unspliced = LowerWithoutSplice(at, times, readable))
      return {unspliced->Output(), true};
  const Element element = ElementOfProducts(at);
  Tensor *input = nullptr;
  if (bias_dim == 0 && offsets == Times{0} && times == at.times) {
    if (element == Element::kFloat)
      input = at.Input().tensor;
    else if (at.graph.ElementOfCopy(at.parts) == element)
      input = at.StoredInput().tensor;
  }
  if (input == nullptr || input->value.element != element)
    input = at.graph.Splice(
        at.parts, times,
        {offsets, readable, bias_dim, weights.stride - weights.cols, element});
  if (element == Element::kFloat) return at.AddTrained<LinearOperation>(input);
  return {
      at.graph
          .AddIn<LinearOperation>(element, times, weights.rows, input, at.Map())
          ->Output(),
      true};
}

}  // namespace

Operand Lower(const AffineComponent & /*affine*/, const NodeLowering &at) {
  return LowerLinear(at, at.times);
}

Operand Lower(const NaturalGradientAffineComponent & /*affine*/,
              const NodeLowering &at) {
  return LowerLinear(at, at.times);
}

Operand Lower(const LinearComponent & /*linear*/, const NodeLowering &at) {
  return LowerLinear(at, at.times);
}

// Kaldi's natural gradient also sees the rows between uneven times.
Operand Lower(const TdnnComponent & /*tdnn*/, const NodeLowering &at) {
  return LowerLinear(at, at.on_device.preconditioner && !at.recurrence
                             ? FilledIn(at.times)
                             : at.times);
}

Operand Lower(const FixedAffineComponent & /*affine*/, const NodeLowering &at) {
  return LowerLinear(at, at.times);
}

Matrix<float> FixedWeightsOf(const FixedAffineComponent &affine) {
  const int32 cols = affine.InputDim();
  Matrix<float> weights(affine.OutputDim(), cols + 1);
  for (int32 r = 0; r < weights.NumRows(); ++r) {
    std::copy_n(affine.linear_params.RowData(r), cols, weights.RowData(r));
    weights(r, cols) = affine.bias_params(r);
  }
  return weights;
}

Operand Lower(const TimeHeightConvolutionComponent &convolution,
              const NodeLowering &at) {
  OperationGraph::SpliceShape shape = {at.demand[at.node].offsets,
                                       at.demand.InputTimes(at.node, at.times)};
  if (convolution.num_filters_out % kHalvesInAPack == 0)
    shape.element = ElementOfProducts(at);
  Tensor *input = at.graph.Splice(at.parts, at.times, shape);
  return {at.graph
              .AddIn<ConvolutionOperation>(shape.element, at.times,
                                           convolution.OutputDim(), input,
                                           at.Map(), convolution)
              ->Output(),
          true};
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
