#include "nnet3/nnet-normalize-component.h"

#include <algorithm>
#include <cmath>

#include "nnet3/component-support.h"
#include "nnet3/config-line.h"
#include "nnet3/field-io.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

struct MeanAndVariance {
  Vector<float> mean;
  Vector<float> variance;  // rounding may leave it slightly negative
};

// Zeros if there are no statistics.
MeanAndVariance MomentsOf(const BatchNormComponent &c) {
  const int32 dim = c.stats_sum.Dim();
  MeanAndVariance moments{Vector<float>(dim), Vector<float>(dim)};
  if (c.count == 0.0) return moments;
  for (int32 i = 0; i < dim; ++i) {
    const double mean = c.stats_sum(i) / c.count;
    moments.mean(i) = static_cast<float>(mean);
    moments.variance(i) =
        static_cast<float>(c.stats_sumsq(i) / c.count - mean * mean);
  }
  return moments;
}

}  // namespace

void NormalizeComponent::InitFromConfig(ConfigLine *config, Rng * /*rng*/) {
  input_dim =
      config->RequireDim(config->Has("input-dim") ? "input-dim" : "dim");
  block_dim = config->GetOr("block-dim", input_dim);
  config->Get("target-rms", &target_rms);
  config->Get("add-log-stddev", &add_log_stddev);
}

void NormalizeComponent::Check() const {
  CheckBlockDim(input_dim, block_dim);
  CheckPositive("target-rms", target_rms);
}

void NormalizeComponent::Fields(FieldIo &io) {
  if (!io.Former("<Dim>", &input_dim)) io.Required("<InputDim>", &input_dim);
  io.Optional("<BlockDim>", &block_dim, input_dim);
  io.Added("<TargetRms>", &target_rms);
  io.Added("<AddLogStddev>", &add_log_stddev);
  io.Discard<Vector<float>>("<ValueAvg>");
  io.Discard<Vector<float>>("<DerivAvg>");
  io.Discard<double>("<Count>");
}

void NormalizeComponent::Describe(std::ostream &os) const {
  os << ", input-dim=" << InputDim() << ", output-dim=" << OutputDim()
     << ", target-rms=" << target_rms << ", add-log-stddev=" << add_log_stddev;
  if (block_dim != input_dim) os << ", block-dim=" << block_dim;
}

BatchNormComponent::Transform BatchNormComponent::TestModeTransform() const {
  MeanAndVariance moments = MomentsOf(*this);
  if (count == 0.0) {
    KALDI_WARN << "A BatchNormComponent has no statistics, which is only "
                  "expected before training; taking mean 0 and variance 1.";
    moments.variance.Set(1.0f);
  }
  Transform transform{Vector<float>(block_dim), Vector<float>(block_dim)};
  for (int32 i = 0; i < block_dim; ++i) {
    transform.scale(i) =
        target_rms / std::sqrt(std::max(moments.variance(i), 0.0f) + epsilon);
    transform.offset(i) = -moments.mean(i) * transform.scale(i);
  }
  return transform;
}

void BatchNormComponent::InitFromConfig(ConfigLine *config, Rng * /*rng*/) {
  dim = config->RequireDim("dim");
  block_dim = config->GetOr("block-dim", -1);
  if (block_dim == -1) block_dim = dim;
  config->Get("epsilon", &epsilon);
  config->Get("target-rms", &target_rms);
  config->Get("test-mode", &test_mode);
  CheckBlockDim(dim, block_dim);
  stats_sum.Resize(block_dim);
  stats_sumsq.Resize(block_dim);
}

void BatchNormComponent::Check() const {
  CheckBlockDim(dim, block_dim);
  CheckPositive("epsilon", epsilon);
  CheckPositive("target-rms", target_rms);
  CheckSize("The size of the statistics", stats_sum.Dim(), block_dim);
  CheckSize("The size of the statistics", stats_sumsq.Dim(), block_dim);
}

void BatchNormComponent::Scale(float scale) {
  count *= scale;
  ScaleOrZero(scale, stats_sum.View());
  ScaleOrZero(scale, stats_sumsq.View());
}

void BatchNormComponent::Add(float alpha, const Component &other) {
  const auto &source = dynamic_cast<const BatchNormComponent &>(other);
  AddStats(alpha, source.stats_sum, &stats_sum);
  AddStats(alpha, source.stats_sumsq, &stats_sumsq);
  count += alpha * source.count;
}

void BatchNormComponent::ZeroStats() {
  if (!test_mode) Scale(0.0f);
}

void BatchNormComponent::Fields(FieldIo &io) {
  MeanAndVariance moments = MomentsOf(*this);
  io.Required("<Dim>", &dim);
  io.Required("<BlockDim>", &block_dim);
  io.Required("<Epsilon>", &epsilon);
  io.Required("<TargetRms>", &target_rms);
  io.Required("<TestMode>", &test_mode);
  io.Required("<Count>", &count);
  io.Required("<StatsMean>", &moments.mean);
  io.Required("<StatsVar>", &moments.variance);
  if (!io.Reading()) return;

  const int32 size = moments.mean.Dim();
  CheckSize("The size of <StatsVar>", moments.variance.Dim(), size);
  stats_sum.Resize(size);
  stats_sumsq.Resize(size);
  for (int32 i = 0; i < size; ++i) {
    const double mean = moments.mean(i);
    stats_sum(i) = count * mean;
    stats_sumsq(i) = count * (moments.variance(i) + mean * mean);
  }
}

void BatchNormComponent::Describe(std::ostream &os) const {
  os << ", dim=" << dim << ", block-dim=" << block_dim
     << ", epsilon=" << epsilon << ", target-rms=" << target_rms
     << ", count=" << count << ", test-mode=" << test_mode;
  if (count <= 0.0) return;
  auto [mean, stddev] = MomentsOf(*this);
  for (float &value : stddev.View()) value = std::sqrt(std::max(value, 0.0f));
  os << ", data-mean=" << SummarizeVector(mean)
     << ", data-stddev=" << SummarizeVector(stddev);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
