#include "nnet3/nnet-clipping-component.h"

#include <cmath>
#include <limits>

#include "nnet3/component-support.h"
#include "nnet3/config-line.h"
#include "nnet3/field-io.h"
#include "nnet3/nnet-descriptor.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

double Proportion(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

int32 WholeCount(double count) {
  return static_cast<int32>(
      std::fmin(std::fmax(count, 0), std::numeric_limits<int32>::max()));
}

// For a count that files hold as an integer.
void CountField(FieldIo &io, const char *tag, double *count) {
  int32 whole = WholeCount(*count);
  io.Added(tag, &whole);
  if (io.Reading()) *count = whole;
}

}  // namespace

void ClippingComponent::Check() const {
  CheckDim("dim", dim);
  CheckRange("clipping-threshold", clipping_threshold, 0, HUGE_VAL);
}

void ClippingComponent::Scale(float scale) {
  count *= scale;
  num_clipped *= scale;
}

void ClippingComponent::Add(float alpha, const Component &other) {
  const auto &source = dynamic_cast<const ClippingComponent &>(other);
  count += alpha * source.count;
  num_clipped += alpha * source.num_clipped;
}

void ClippingComponent::DescribeClipping(std::ostream &os) const {
  os << ", clipping-threshold=" << clipping_threshold
     << ", clipped-proportion=" << Proportion(num_clipped, count);
}

void BackpropTruncationComponent::InitFromConfig(ConfigLine *config,
                                                 Rng * /*rng*/) {
  dim = config->RequireDim("dim");
  config->Get("scale", &scale);
  clipping_threshold = config->GetOr("clipping-threshold", 30.0f);
  config->Get("zeroing-threshold", &zeroing_threshold);
  config->Get("zeroing-interval", &zeroing_interval);
  config->Get("recurrence-interval", &recurrence_interval);
}

void BackpropTruncationComponent::Check() const {
  ClippingComponent::Check();
  CheckPositive("scale", scale);
  CheckRange("zeroing-threshold", zeroing_threshold, 0, HUGE_VAL);
  CheckPositive("zeroing-interval", zeroing_interval);
  CheckRange("recurrence-interval", recurrence_interval, 1, kMaxTimeOffset);
}

void BackpropTruncationComponent::Scale(float factor) {
  ClippingComponent::Scale(factor);
  num_zeroing_boundaries *= factor;
  num_zeroed *= factor;
}

void BackpropTruncationComponent::Add(float alpha, const Component &other) {
  ClippingComponent::Add(alpha, other);
  const auto &source = dynamic_cast<const BackpropTruncationComponent &>(other);
  num_zeroing_boundaries += alpha * source.num_zeroing_boundaries;
  num_zeroed += alpha * source.num_zeroed;
}

void BackpropTruncationComponent::Fields(FieldIo &io) {
  io.Required("<Dim>", &dim);
  io.Added("<Scale>", &scale);
  io.Required("<ClippingThreshold>", &clipping_threshold);
  io.Required("<ZeroingThreshold>", &zeroing_threshold);
  io.Required("<ZeroingInterval>", &zeroing_interval);
  io.Required("<RecurrenceInterval>", &recurrence_interval);
  io.Required("<NumElementsClipped>", &num_clipped);
  io.Required("<NumElementsZeroed>", &num_zeroed);
  io.Required("<NumElementsProcessed>", &count);
  io.Required("<NumZeroingBoundaries>", &num_zeroing_boundaries);
}

void BackpropTruncationComponent::Describe(std::ostream &os) const {
  os << ", dim=" << dim << ", scale=" << scale;
  PrintCount(os, count);
  os << ", recurrence-interval=" << recurrence_interval;
  DescribeClipping(os);
  os << ", zeroing-threshold=" << zeroing_threshold
     << ", zeroing-interval=" << zeroing_interval
     << ", zeroed-proportion=" << Proportion(num_zeroed, num_zeroing_boundaries)
     << ", count-zeroing-boundaries=" << WholeCount(num_zeroing_boundaries);
}

void ClipGradientComponent::InitFromConfig(ConfigLine *config, Rng * /*rng*/) {
  dim = config->RequireDim("dim");
  clipping_threshold = config->GetOr("clipping-threshold", 15.0f);
  config->Get("norm-based-clipping", &norm_based_clipping);
  self_repair_threshold =
      config->GetOr("self-repair-clipped-proportion-threshold", 0.01f);
  config->Get("self-repair-target", &self_repair_target);
  self_repair_scale = config->GetOr("self-repair-scale", 1.0f);
}

void ClipGradientComponent::Check() const {
  ClippingComponent::Check();
  CheckRange("self-repair-clipped-proportion-threshold", self_repair_threshold,
             0, HUGE_VAL);
  CheckRange("self-repair-target", self_repair_target, 0, HUGE_VAL);
  CheckRange("self-repair-scale", self_repair_scale, 0, HUGE_VAL);
}

void ClipGradientComponent::ZeroStats() {
  count = num_clipped = num_backpropped = num_self_repaired = 0;
}

void ClipGradientComponent::Fields(FieldIo &io) {
  io.Required("<Dim>", &dim);
  io.Required("<ClippingThreshold>", &clipping_threshold);
  io.Required("<NormBasedClipping>", &norm_based_clipping);
  if (io.Added("<SelfRepairClippedProportionThreshold>",
               &self_repair_threshold)) {
    io.Required("<SelfRepairTarget>", &self_repair_target);
    io.Required("<SelfRepairScale>", &self_repair_scale);
  }
  CountField(io, "<NumElementsClipped>", &num_clipped);
  CountField(io, "<NumElementsProcessed>", &count);
  CountField(io, "<NumSelfRepaired>", &num_self_repaired);
  CountField(io, "<NumBackpropped>", &num_backpropped);
}

void ClipGradientComponent::Describe(std::ostream &os) const {
  os << ", dim=" << dim << ", norm-based-clipping=" << norm_based_clipping;
  DescribeClipping(os);
  if (self_repair_scale != 0)
    os << ", self-repair-clipped-proportion-threshold=" << self_repair_threshold
       << ", self-repair-target=" << self_repair_target
       << ", self-repair-scale=" << self_repair_scale;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
