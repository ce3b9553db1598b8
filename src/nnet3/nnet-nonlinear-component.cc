#include "nnet3/nnet-nonlinear-component.h"

#include <algorithm>
#include <cmath>

#include "nnet3/component-support.h"
#include "nnet3/config-line.h"
#include "nnet3/field-io.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

Vector<float> RootMeanSquare(const Vector<double> &sumsq, double count) {
  Vector<float> rms(sumsq.Dim());
  for (int32 i = 0; i < rms.Dim(); ++i)
    rms(i) = static_cast<float>(
        std::sqrt(std::max(sumsq(i) / (count != 0.0 ? count : 1.0), 0.0)));
  return rms;
}

}  // namespace

void NonlinearComponent::InitFromConfig(ConfigLine *config, Rng * /*rng*/) {
  dim = config->RequireDim("dim");
  block_dim = config->GetOr("block-dim", dim);
  config->Get("self-repair-lower-threshold", &self_repair_lower_threshold);
  config->Get("self-repair-upper-threshold", &self_repair_upper_threshold);
  config->Get("self-repair-scale", &self_repair_scale);
}

void NonlinearComponent::Check() const {
  CheckBlockDim(dim, block_dim);
  for (const Vector<double> *stats : {&value_sum, &deriv_sum, &oderiv_sumsq})
    if (stats->Dim() != 0)
      CheckSize("The size of the statistics", stats->Dim(), dim);
}

void NonlinearComponent::Scale(float scale) {
  for (Vector<double> *stats : {&value_sum, &deriv_sum, &oderiv_sumsq})
    ScaleOrZero(scale, stats->View());
  for (double *total :
       {&count, &oderiv_count, &num_dims_self_repaired, &num_dims_processed})
    *total *= scale;
}

void NonlinearComponent::Add(float alpha, const Component &other) {
  const auto &source = dynamic_cast<const NonlinearComponent &>(other);
  AddStats(alpha, source.value_sum, &value_sum);
  AddStats(alpha, source.deriv_sum, &deriv_sum);
  AddStats(alpha, source.oderiv_sumsq, &oderiv_sumsq);
  count += alpha * source.count;
  oderiv_count += alpha * source.oderiv_count;
  num_dims_self_repaired += alpha * source.num_dims_self_repaired;
  num_dims_processed += alpha * source.num_dims_processed;
}

void NonlinearComponent::ZeroStats() { Scale(0.0f); }

void NonlinearComponent::Fields(FieldIo &io) {
  Vector<float> value_avg = Average(value_sum, count);
  Vector<float> deriv_avg = Average(deriv_sum, count);
  Vector<float> oderiv_rms = RootMeanSquare(oderiv_sumsq, oderiv_count);
  io.Required("<Dim>", &dim);
  io.Optional("<BlockDim>", &block_dim, dim);
  const bool holds_sums = io.Former("<ValueSum>", &value_sum);
  if (holds_sums) {
    io.Required("<DerivSum>", &deriv_sum);
  } else {
    io.Required("<ValueAvg>", &value_avg);
    io.Required("<DerivAvg>", &deriv_avg);
  }
  io.Required("<Count>", &count);
  if (io.Added("<OderivRms>", &oderiv_rms))
    io.Required("<OderivCount>", &oderiv_count);
  io.Added("<NumDimsSelfRepaired>", &num_dims_self_repaired);
  io.Added("<NumDimsProcessed>", &num_dims_processed);
  io.Optional("<SelfRepairLowerThreshold>", &self_repair_lower_threshold,
              kUnsetThreshold);
  io.Optional("<SelfRepairUpperThreshold>", &self_repair_upper_threshold,
              kUnsetThreshold);
  io.Optional("<SelfRepairScale>", &self_repair_scale, 0.0f);
  if (!io.Reading() || holds_sums) return;

  value_sum = SumFromAverage(value_avg, count);
  deriv_sum = SumFromAverage(deriv_avg, count);
  oderiv_sumsq = SumFromAverage(oderiv_rms, oderiv_count);
  for (int32 i = 0; i < oderiv_rms.Dim(); ++i) oderiv_sumsq(i) *= oderiv_rms(i);
}

void NonlinearComponent::Describe(std::ostream &os) const {
  os << ", dim=" << dim;
  if (block_dim != dim) os << ", block-dim=" << block_dim;
  if (self_repair_lower_threshold != kUnsetThreshold)
    os << ", self-repair-lower-threshold=" << self_repair_lower_threshold;
  if (self_repair_upper_threshold != kUnsetThreshold)
    os << ", self-repair-upper-threshold=" << self_repair_upper_threshold;
  if (self_repair_scale != 0.0f)
    os << ", self-repair-scale=" << self_repair_scale;
  if (count > 0.0 && value_sum.Dim() == dim) {
    const double repaired = num_dims_processed > 0.0
                                ? num_dims_self_repaired / num_dims_processed
                                : 0.0;
    PrintActivity(os, count, repaired, value_sum, deriv_sum);
  }
  if (oderiv_count > 0.0 && oderiv_sumsq.Dim() == dim)
    os << ", oderiv-rms="
       << SummarizeVector(RootMeanSquare(oderiv_sumsq, oderiv_count))
       << ", oderiv-count=" << oderiv_count;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
