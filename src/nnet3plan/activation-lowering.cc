#include "nnet3plan/activation-lowering.h"

#include <algorithm>

#include "base/random.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// Each vector is repeated to fill `dim` columns.
Matrix<float> ColumnMap(int32 dim, Span<const float> scales,
                        Span<const float> offsets) {
  Matrix<float> map(2, dim);
  for (int32 c = 0; c < dim; ++c) {
    map(0, c) = scales[c % scales.size];
    map(1, c) = offsets[c % offsets.size];
  }
  return map;
}

void SetRow(const Vector<double> &values, Span<double> row) {
  std::copy_n(values.Data(), values.Dim(), row.data);
}

Operand LowerNonlinearity(const NonlinearComponent &function, Nonlinearity kind,
                          const NodeLowering &at) {
  const Operand input = at.StoredInput();
  if (auto *layer =
          at.graph.HalfLayerFor(input, ActivationOperation::kFunction);
      layer && kind == Nonlinearity::kRectifier) {
    layer->AddRectifier();
    return {layer->Output(), true};
  }
  auto *operation =
      at.graph.ActivationFor(input, ActivationOperation::kFunction);
  Activation *activation = operation->AddStage(ActivationOperation::kFunction);
  activation->function = kind;
  if (!at.options.trains && !at.options.stores_stats)
    return {operation->Output(), true};
  activation->nonlinearity_stats = at.on_device.stats;
  activation->adds_nonlinearity_stats = at.options.stores_stats;
  const auto threshold = [](float given, float by_default) {
    return given == NonlinearComponent::kUnsetThreshold ? by_default : given;
  };
  activation->repair = {
      function.self_repair_scale,
      threshold(function.self_repair_lower_threshold,
                activation->function == Nonlinearity::kTanh ? 0.2f : 0.05f),
      threshold(function.self_repair_upper_threshold, 0.95f),
      function.block_dim,
      at.device_nnet.Seed(),
      static_cast<uint64>(at.node)};
  return {operation->Output(), true};
}

Operand LowerColumnMap(const NodeLowering &at) {
  const Operand input = at.StoredInput();
  if (auto *layer =
          at.graph.HalfLayerFor(input, ActivationOperation::kColumnMap)) {
    layer->AddColumnMap(at.on_device.column_map);
    return {layer->Output(), true};
  }
  auto *operation =
      at.graph.ActivationFor(input, ActivationOperation::kColumnMap);
  Activation *activation = operation->AddStage(ActivationOperation::kColumnMap);
  activation->fixed_scale = at.on_device.column_map.RowData(0);
  activation->fixed_offset = at.on_device.column_map.RowData(1);
  return {operation->Output(), true};
}

// A new step of the mask begins every `period` frames; 0 means never.
Operand LowerMask(const RandomComponent &random, RandomMask mask, int32 period,
                  const NodeLowering &at) {
  if (random.test_mode || mask.proportion == 0) return at.StoredInput();
  const Times &times = at.times;
  // The parts of a recurrence draw apart, unless one mask serves all times.
  mask.salt =
      at.recurrence && period > 0 ? RandomBits(at.node, times[0]) : at.node;
  std::vector<int32> steps = {0};
  for (size_t i = 1; i < times.size(); ++i) {
    const bool is_new =
        period > 0 && DivideRoundingDown(times[i], period) !=
                          DivideRoundingDown(times[i - 1], period);
    steps.push_back(steps.back() + (is_new ? 1 : 0));
  }
  auto *operation =
      at.graph.ActivationFor(at.StoredInput(), ActivationOperation::kMask);
  operation->AddMask(mask, at.device_nnet.Seed(), std::move(steps));
  return {operation->Output(), true};
}

}  // namespace

Operand Lower(const RectifiedLinearComponent &function,
              const NodeLowering &at) {
  return LowerNonlinearity(function, Nonlinearity::kRectifier, at);
}

Operand Lower(const SigmoidComponent &function, const NodeLowering &at) {
  return LowerNonlinearity(function, Nonlinearity::kSigmoid, at);
}

Operand Lower(const TanhComponent &function, const NodeLowering &at) {
  return LowerNonlinearity(function, Nonlinearity::kTanh, at);
}

Matrix<double> StatsOf(const NonlinearComponent &function) {
  Matrix<double> stats(kNumNonlinearityStats, function.dim);
  SetRow(function.value_sum, stats.Row(kValueSum));
  SetRow(function.deriv_sum, stats.Row(kSlopeSum));
  SetRow(function.oderiv_sumsq, stats.Row(kDerivSumSquares));
  std::fill_n(stats.RowData(kForwardCount), function.dim, function.count);
  std::fill_n(stats.RowData(kBackwardCount), function.dim,
              function.oderiv_count);
  stats(kTimesRepaired, 0) = function.num_dims_self_repaired;
  stats(kTimesChecked, 0) = function.num_dims_processed;
  return stats;
}

void SetStats(MatrixView<const double> stats, NonlinearComponent *function) {
  function->count = stats(kForwardCount, 0);
  if (function->count > 0) {
    function->value_sum = Vector<double>(stats.Row(kValueSum));
    function->deriv_sum = Vector<double>(stats.Row(kSlopeSum));
  }
  function->oderiv_count = stats(kBackwardCount, 0);
  if (function->oderiv_count > 0)
    function->oderiv_sumsq = Vector<double>(stats.Row(kDerivSumSquares));
  function->num_dims_self_repaired =
      Vector<double>(stats.Row(kTimesRepaired)).Sum();
  function->num_dims_processed = Vector<double>(stats.Row(kTimesChecked)).Sum();
}

Operand Lower(const FixedScaleComponent & /*fixed*/, const NodeLowering &at) {
  return LowerColumnMap(at);
}

Matrix<float> ColumnMapOf(const FixedScaleComponent &fixed) {
  return ColumnMap(fixed.InputDim(), fixed.scales, std::vector<float>{0});
}

Operand Lower(const FixedBiasComponent & /*fixed*/, const NodeLowering &at) {
  return LowerColumnMap(at);
}

Matrix<float> ColumnMapOf(const FixedBiasComponent &fixed) {
  return ColumnMap(fixed.InputDim(), std::vector<float>{1}, fixed.bias);
}

Operand Lower(const BatchNormComponent &norm, const NodeLowering &at) {
  if (!at.on_device.column_map.Empty()) return LowerColumnMap(at);
  auto *operation =
      at.graph.ActivationFor(at.StoredInput(), ActivationOperation::kColumnMap);
  operation->AddStage(ActivationOperation::kColumnMap)->batch_norm = {
      norm.block_dim, norm.epsilon, norm.target_rms,
      at.options.stores_stats ? at.on_device.stats : MatrixView<double>()};
  return {operation->Output(), true};
}

Matrix<float> ColumnMapOf(const BatchNormComponent &norm) {
  if (!norm.test_mode) return {};
  const BatchNormComponent::Transform transform = norm.TestModeTransform();
  return ColumnMap(norm.dim, transform.scale, transform.offset);
}

Matrix<double> StatsOf(const BatchNormComponent &norm) {
  if (norm.test_mode) return {};
  Matrix<double> stats(kNumBatchNormStats, norm.block_dim);
  SetRow(norm.stats_sum, stats.Row(kBatchSum));
  SetRow(norm.stats_sumsq, stats.Row(kBatchSumSquares));
  std::fill_n(stats.RowData(kBatchCount), norm.block_dim, norm.count);
  return stats;
}

void SetStats(MatrixView<const double> stats, BatchNormComponent *norm) {
  norm->count = stats(kBatchCount, 0);
  norm->stats_sum = Vector<double>(stats.Row(kBatchSum));
  norm->stats_sumsq = Vector<double>(stats.Row(kBatchSumSquares));
}

Operand Lower(const DropoutComponent &dropout, const NodeLowering &at) {
  if (!at.on_device.column_map.Empty()) return LowerColumnMap(at);
  return LowerMask(dropout,
                   {RandomMask::kBinary, dropout.dropout_proportion, 1, 1,
                    dropout.dropout_per_frame ? 1 : dropout.dim},
                   1, at);
}

Matrix<float> ColumnMapOf(const DropoutComponent &dropout) {
  if (!dropout.test_mode || dropout.TestModeScale() == 1) return {};
  return ColumnMap(dropout.dim, std::vector{dropout.TestModeScale()},
                   std::vector<float>{0});
}

Operand Lower(const GeneralDropoutComponent &dropout, const NodeLowering &at) {
  const float proportion = dropout.dropout_proportion;
  const RandomMask bands{RandomMask::kColumnBands,
                         dropout.specaugment_max_proportion, 1,
                         dropout.specaugment_max_regions, dropout.block_dim},
      elements{
          dropout.continuous ? RandomMask::kContinuous : RandomMask::kBinary,
          proportion, 1 / (1 - proportion), 1, dropout.block_dim};
  return LowerMask(dropout, bands.proportion != 0 ? bands : elements,
                   dropout.time_period, at);
}

Operand Lower(const SpecAugmentTimeMaskComponent &runs,
              const NodeLowering &at) {
  return LowerMask(runs,
                   {RandomMask::kStepRuns, runs.zeroed_proportion, 1,
                    runs.time_mask_max_frames},
                   1, at);
}

Operand Lower(const NoOpComponent &no_op, const NodeLowering &at) {
  if (no_op.backprop_scale == 1 || !at.options.trains) return at.StoredInput();
  return {at.graph.Copy(at.parts, at.times, no_op.backprop_scale), true};
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
