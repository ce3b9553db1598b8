#include "nnet3plan/device-nnet.h"

#include "cudamatrix/half-layer.h"
#include "nnet3/nnet-normalize-component.h"
#include "nnet3plan/component-kind.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr const char *kParameterOwner = "parameters";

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

void AddPreconditioners(const Stream &stream, NaturalGradientSettings settings,
                        DeviceComponent *component) {
  if (!settings.enabled) return;
  if (settings.estimates != NaturalGradientSettings::kBothSides)
    settings.rank_out = 0;
  const bool by_row =
      settings.estimates == NaturalGradientSettings::kColumnsOfEachRow;
  const auto make = [&] {
    return std::make_unique<GradientPreconditioner>(
        stream, by_row ? 1 : component->weights.rows, component->weights.cols,
        settings);
  };
  component->preconditioner = make();
  if (by_row) component->second_row_preconditioner = make();
}

}  // namespace

DeviceNnet::DeviceNnet(const Stream &stream, const Nnet &nnet, bool trainable)
    : stream_(stream),
      components_(nnet.NumComponents()),
      seed_(stream, 1, kParameterOwner) {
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
  weights_ = {stream_, static_cast<size_t>(num_pages) * kParameterPage,
              kParameterOwner};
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
    if (!updatable->is_gradient)
      AddPreconditioners(stream_, updatable->natural_gradient, &component);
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
  halves_ = {stream_, count, kParameterOwner};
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
    float *bias = fixed_.emplace_back(stream_, 1, weights.rows, kParameterOwner)
                      .View()
                      .data;
    CopyScaled(stream_, 1, weights.ColRange(cols, 1), {bias, weights.rows, 1});
    component.bias = bias;
  }
}

void DeviceNnet::AddBfloats() {
  rounded_weights_ = {stream_, weights_.Size(), kParameterOwner};
  for (DeviceComponent &component : components_)
    if (const MatrixView<float> weights = component.weights;
        component.num_pages > 0)
      component.rounded_weights = {
          rounded_weights_.Data() + (weights.data - weights_.Data()),
          weights.rows, weights.cols, weights.stride};
}

void DeviceNnet::RoundWeights() const {
  const auto pages =
      static_cast<int32>(rounded_weights_.Size() / kParameterPage);
  Convert(stream_, MatrixView<float>(weights_.Data(), pages, kParameterPage),
          MatrixView<Bfloat>(rounded_weights_.Data(), pages, kParameterPage));
}

void DeviceNnet::UploadFixed(const Component &component,
                             DeviceComponent *on_device) {
  const ComponentKind &kind = KindOf(component);
  if (const Matrix<float> weights = kind.fixed_weights(component);
      weights.NumRows() > 0)
    on_device->weights =
        fixed_.emplace_back(stream_, weights.View(), kParameterOwner);
  if (const Matrix<float> map = kind.column_map(component); map.NumRows() > 0)
    on_device->column_map =
        fixed_.emplace_back(stream_, map.View(), kParameterOwner);
}

void DeviceNnet::UploadStats(const Nnet &nnet) {
  std::vector<double> values;
  std::vector<size_t> offsets(components_.size());
  for (const bool of_batch_norm : {true, false}) {
    for (int32 c = 0; c < nnet.NumComponents(); ++c) {
      const Component &component = *nnet.GetComponent(c);
      if ((component.As<BatchNormComponent>() != nullptr) != of_batch_norm)
        continue;
      const Matrix<double> stats = KindOf(component).stats(component);
      offsets[c] = values.size();
      components_[c].stats = {nullptr, stats.NumRows(), stats.NumCols()};
      values.insert(values.end(), stats.Elements().begin(),
                    stats.Elements().end());
    }
    if (of_batch_norm) num_batch_norm_stats_ = values.size();
  }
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
    KindOf(component).set_stats(stats, &component);
  }
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
