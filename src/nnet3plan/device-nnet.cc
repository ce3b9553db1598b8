#include "nnet3plan/device-nnet.h"

#include <algorithm>
#include <numeric>

#include "cudamatrix/activation.h"
#include "cudamatrix/half-layer.h"
#include "cudamatrix/lstm.h"
#include "nnet3/nnet-dropout-component.h"
#include "nnet3/nnet-fixed-component.h"
#include "nnet3/nnet-nonlinear-component.h"
#include "nnet3/nnet-normalize-component.h"
#include "nnet3/nnet-recurrent-component.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr const char *kOwner = "parameters";

int32 WidthWithBias(const Matrix<float> &linear, const Vector<float> &bias) {
  return linear.NumCols() + (bias.Dim() > 0 ? 1 : 0);
}

void UploadLinear(const Stream &stream, const Matrix<float> &linear,
                  const Vector<float> &bias, MatrixView<float> weights) {
  Upload(stream, linear, weights.ColRange(0, linear.NumCols()));
  if (bias.Dim() > 0)
    Upload(stream, {bias.Data(), bias.Dim(), 1},
           weights.ColRange(linear.NumCols(), 1));
}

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

// Empty unless the component only scales and shifts each column.
Matrix<float> ColumnMapOf(const Component &component) {
  const int32 dim = component.InputDim();
  const float zero = 0, one = 1;
  if (const auto *fixed = component.As<FixedScaleComponent>())
    return ColumnMap(dim, fixed->scales, {&zero, 1});
  if (const auto *fixed = component.As<FixedBiasComponent>())
    return ColumnMap(dim, {&one, 1}, fixed->bias);
  if (const auto *norm = component.As<BatchNormComponent>();
      norm && norm->test_mode) {
    const BatchNormComponent::Transform transform = norm->TestModeTransform();
    return ColumnMap(dim, transform.scale, transform.offset);
  }
  if (const auto *random = component.As<RandomComponent>();
      random && random->test_mode && random->TestModeScale() != 1) {
    const float scale = random->TestModeScale();
    return ColumnMap(dim, {&scale, 1}, {&zero, 1});
  }
  return {};
}

void SetRow(const Vector<double> &values, Span<double> row) {
  std::copy_n(values.Data(), values.Dim(), row.data);
}

Matrix<double> StatsOf(const BatchNormComponent &norm) {
  Matrix<double> stats(kNumBatchNormStats, norm.block_dim);
  SetRow(norm.stats_sum, stats.Row(kBatchSum));
  SetRow(norm.stats_sumsq, stats.Row(kBatchSumSquares));
  std::fill_n(stats.RowData(kBatchCount), norm.block_dim, norm.count);
  return stats;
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

Matrix<double> StatsOf(const LstmNonlinearityComponent &lstm) {
  Matrix<double> stats(kNumLstmStats, lstm.CellDim());
  std::copy_n(lstm.value_sum.Data(), lstm.value_sum.Elements().size,
              stats.RowData(kLstmValueSums));
  std::copy_n(lstm.deriv_sum.Data(), lstm.deriv_sum.Elements().size,
              stats.RowData(kLstmSlopeSums));
  for (int32 f = 0; f < kNumLstmFunctions; ++f)
    stats(kLstmRepairs + f, 0) = lstm.self_repair_total(f);
  std::fill_n(stats.RowData(kLstmCount), lstm.CellDim(), lstm.count);
  return stats;
}

void SetStats(MatrixView<const double> stats, LstmNonlinearityComponent *lstm) {
  lstm->value_sum =
      Matrix<double>(stats.RowRange(kLstmValueSums, kNumLstmFunctions));
  lstm->deriv_sum =
      Matrix<double>(stats.RowRange(kLstmSlopeSums, kNumLstmFunctions));
  for (int32 f = 0; f < kNumLstmFunctions; ++f)
    lstm->self_repair_total(f) =
        Vector<double>(stats.Row(kLstmRepairs + f)).Sum();
  lstm->count = stats(kLstmCount, 0);
}

void SetStats(MatrixView<const double> stats, BatchNormComponent *norm) {
  norm->count = stats(kBatchCount, 0);
  norm->stats_sum = Vector<double>(stats.Row(kBatchSum));
  norm->stats_sumsq = Vector<double>(stats.Row(kBatchSumSquares));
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

}  // namespace

DeviceNnet::DeviceNnet(const Stream &stream, const Nnet &nnet, bool trainable)
    : stream_(stream),
      components_(nnet.NumComponents()),
      seed_(stream, 1, kOwner) {
  seed_.SetZero();
  UploadUpdatable(nnet, trainable);
  for (int32 c = 0; c < nnet.NumComponents(); ++c)
    UploadFixed(*nnet.GetComponent(c), &components_[c]);
  UploadStats(nnet);
}

void DeviceNnet::UploadUpdatable(const Nnet &nnet, bool trainable) {
  int32 num_pages = 0;
  for (int32 c = 0; c < nnet.NumComponents(); ++c) {
    const auto *updatable = nnet.GetComponent(c)->As<UpdatableComponent>();
    if (!updatable) continue;
    DeviceComponent &component = components_[c];
    const int32 rows = updatable->linear_params.NumRows(),
                cols = WidthWithBias(updatable->linear_params,
                                     updatable->bias_params);
    component.weights = {nullptr, rows, cols, AlignedStride(cols)};
    component.first_page = num_pages;
    component.num_pages = static_cast<int32>(DivideRoundingUp<int64>(
        int64{rows} * AlignedStride(cols), kParameterPage));
    num_pages += component.num_pages;
  }
  weights_ = {stream_, static_cast<size_t>(num_pages) * kParameterPage, kOwner};
  changes_ = {stream_, trainable ? weights_.Size() : 0, "parameter changes"};
  weights_.SetZero();
  changes_.SetZero();

  for (int32 c = 0; c < nnet.NumComponents(); ++c) {
    const auto *updatable = nnet.GetComponent(c)->As<UpdatableComponent>();
    if (!updatable) continue;
    DeviceComponent &component = components_[c];
    const int64 offset = int64{component.first_page} * kParameterPage;
    component.weights.data = weights_.Data() + offset;
    UploadLinear(stream_, updatable->linear_params, updatable->bias_params,
                 component.weights);
    if (!trainable || updatable->learning_rate == 0) continue;
    component.change = component.weights;
    component.change.data = changes_.Data() + offset;
    NaturalGradientSettings settings = updatable->natural_gradient;
    if (updatable->As<LstmNonlinearityComponent>()) settings.rank_out = 0;
    if (settings.enabled && !updatable->is_gradient)
      component.preconditioner = std::make_unique<GradientPreconditioner>(
          stream_, component.weights.rows, component.weights.cols, settings);
  }
}

void DeviceNnet::AddHalves(const Nnet &nnet) {
  const auto linear_cols = [&](int32 c) {
    const Component &component = *nnet.GetComponent(c);
    if (const auto *updatable = component.As<UpdatableComponent>())
      return updatable->linear_params.NumCols();
    return components_[c].weights.Empty() ? 0 : component.InputDim();
  };
  size_t count = 0;
  for (int32 c = 0; c < nnet.NumComponents(); ++c)
    count += static_cast<size_t>(components_[c].weights.rows) *
             RoundUpToMultiple(linear_cols(c), kHalvesInAPack);
  halves_ = {stream_, count, kOwner};
  Half *next = halves_.Data();
  for (int32 c = 0; c < nnet.NumComponents(); ++c) {
    DeviceComponent &component = components_[c];
    const MatrixView<float> weights = component.weights;
    const int32 cols = linear_cols(c);
    if (weights.Empty()) continue;
    const MatrixView<Half> halves(next, weights.rows,
                                  RoundUpToMultiple(cols, kHalvesInAPack));
    next = halves.RowData(halves.rows);
    ConvertToHalves(stream_, weights.ColRange(0, cols), halves);
    component.half_weights = halves;
    if (weights.cols == cols) continue;
    float *bias =
        fixed_.emplace_back(stream_, 1, weights.rows, kOwner).View().data;
    CopyScaled(stream_, 1, weights.ColRange(cols, 1), {bias, weights.rows, 1});
    component.bias = bias;
  }
}

void DeviceNnet::UploadFixed(const Component &component,
                             DeviceComponent *on_device) {
  if (const auto *affine = component.As<FixedAffineComponent>()) {
    on_device->weights = fixed_.emplace_back(
        stream_, affine->OutputDim(),
        WidthWithBias(affine->linear_params, affine->bias_params), kOwner);
    UploadLinear(stream_, affine->linear_params, affine->bias_params,
                 on_device->weights);
  } else if (const Matrix<float> map = ColumnMapOf(component);
             map.NumRows() > 0) {
    on_device->column_map = fixed_.emplace_back(stream_, map.View(), kOwner);
  }
}

void DeviceNnet::UploadStats(const Nnet &nnet) {
  std::vector<double> values;
  std::vector<size_t> offsets(components_.size());
  const auto append = [&](int32 c, const Matrix<double> &stats) {
    offsets[c] = values.size();
    components_[c].stats = {nullptr, stats.NumRows(), stats.NumCols()};
    values.insert(values.end(), stats.Elements().begin(),
                  stats.Elements().end());
  };
  for (int32 c = 0; c < nnet.NumComponents(); ++c)
    if (const auto *norm = nnet.GetComponent(c)->As<BatchNormComponent>();
        norm && !norm->test_mode)
      append(c, StatsOf(*norm));
  num_batch_norm_stats_ = values.size();
  for (int32 c = 0; c < nnet.NumComponents(); ++c)
    if (const auto *function = nnet.GetComponent(c)->As<NonlinearComponent>())
      append(c, StatsOf(*function));
  for (int32 c = 0; c < nnet.NumComponents(); ++c)
    if (const auto *lstm =
            nnet.GetComponent(c)->As<LstmNonlinearityComponent>())
      append(c, StatsOf(*lstm));
  stats_ = {stream_, Span<const double>(values), "statistics"};
  for (size_t c = 0; c < components_.size(); ++c)
    if (!components_[c].stats.Empty())
      components_[c].stats.data = stats_.Data() + offsets[c];
}

void DeviceNnet::ScaleBatchNormStats(double scale) const {
  Scale(stream_, scale, stats_.View().Range(0, num_batch_norm_stats_));
}

void DeviceNnet::CopyToHost(Nnet *nnet) const {
  const std::vector<double> all_stats = stats_.ToHost();
  for (int32 c = 0; c < nnet->NumComponents(); ++c) {
    Component &component = *nnet->GetComponent(c);
    const DeviceComponent &on_device = components_[c];
    if (auto *updatable = component.As<UpdatableComponent>()) {
      const int32 cols = updatable->linear_params.NumCols();
      kaldi::CopyToHost(stream_, on_device.weights.ColRange(0, cols),
                        updatable->linear_params);
      Vector<float> &bias = updatable->bias_params;
      if (bias.Dim() > 0)
        kaldi::CopyToHost(stream_, on_device.weights.ColRange(cols, 1),
                          {bias.Data(), bias.Dim(), 1});
    }
    if (on_device.stats.Empty()) continue;
    const MatrixView<const double> stats(
        all_stats.data() + (on_device.stats.data - stats_.Data()),
        on_device.stats.rows, on_device.stats.cols);
    if (auto *norm = component.As<BatchNormComponent>()) SetStats(stats, norm);
    if (auto *function = component.As<NonlinearComponent>())
      SetStats(stats, function);
    if (auto *lstm = component.As<LstmNonlinearityComponent>())
      SetStats(stats, lstm);
  }
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
