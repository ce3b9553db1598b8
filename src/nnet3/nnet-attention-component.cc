#include "nnet3/nnet-attention-component.h"

#include <algorithm>
#include <cmath>

#include "nnet3/component-support.h"
#include "nnet3/config-line.h"
#include "nnet3/field-io.h"
#include "nnet3/nnet-descriptor.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

std::vector<int32> RestrictedAttentionComponent::Offsets(int32 left,
                                                         int32 right) const {
  std::vector<int32> offsets;
  for (int32 i = -left; i <= right; ++i) offsets.push_back(i * time_stride);
  return offsets;
}

void RestrictedAttentionComponent::InitFromConfig(ConfigLine *config,
                                                  Rng * /*rng*/) {
  const auto unless_negative = [&](const char *key, auto by_default) {
    const auto value = config->GetOr(key, by_default);
    return value < 0 ? by_default : value;
  };
  config->Get("num-heads", &num_heads);
  key_dim = config->RequireDim("key-dim");
  value_dim = config->RequireDim("value-dim");
  num_left_inputs = config->Require<int32>("num-left-inputs");
  num_right_inputs = config->Require<int32>("num-right-inputs");
  num_left_inputs_required =
      unless_negative("num-left-inputs-required", num_left_inputs);
  num_right_inputs_required =
      unless_negative("num-right-inputs-required", num_right_inputs);
  config->Get("time-stride", &time_stride);
  config->Get("output-context", &output_context);
  key_scale =
      unless_negative("key-scale", static_cast<float>(1 / std::sqrt(key_dim)));
}

void RestrictedAttentionComponent::Check() const {
  CheckDim("num-heads", num_heads);
  CheckDim("key-dim", key_dim);
  CheckDim("value-dim", value_dim);
  CheckRange("time-stride", time_stride, 1, kMaxTimeOffset);
  const int32 most_inputs = kMaxTimeOffset / time_stride;
  CheckRange("num-left-inputs", num_left_inputs, 0, most_inputs);
  CheckRange("num-right-inputs", num_right_inputs, 0, most_inputs);
  CheckRange("num-left-inputs-required", num_left_inputs_required, 0,
             num_left_inputs);
  CheckRange("num-right-inputs-required", num_right_inputs_required, 0,
             num_right_inputs);
  CheckDim("The input's dimension",
           num_heads * (int64{2} * key_dim + value_dim + WindowSize()));
  CheckPositive("key-scale", key_scale);
  if (stats_count == 0 && entropy_stats.Dim() + posterior_stats.NumRows() == 0)
    return;
  CheckSize("The size of the statistics", entropy_stats.Dim(), num_heads);
  CheckSize("The rows of the statistics", posterior_stats.NumRows(), num_heads);
  CheckSize("The columns of the statistics", posterior_stats.NumCols(),
            WindowSize());
}

void RestrictedAttentionComponent::Scale(float scale) {
  ScaleOrZero(scale, entropy_stats.View());
  ScaleOrZero(scale, posterior_stats.Elements());
  stats_count *= scale;
}

void RestrictedAttentionComponent::Add(float alpha, const Component &other) {
  const auto &source =
      dynamic_cast<const RestrictedAttentionComponent &>(other);
  if (source.entropy_stats.Dim() == 0) return;
  CheckSize("The size of the window", source.WindowSize(), WindowSize());
  if (entropy_stats.Dim() == 0) {
    entropy_stats.Resize(num_heads);
    posterior_stats.Resize(num_heads, WindowSize());
  }
  AddStats(alpha, source.entropy_stats, &entropy_stats);
  posterior_stats.AddMat(alpha, source.posterior_stats);
  stats_count += alpha * source.stats_count;
}

void RestrictedAttentionComponent::Fields(FieldIo &io) {
  io.Required("<NumHeads>", &num_heads);
  io.Required("<KeyDim>", &key_dim);
  io.Required("<ValueDim>", &value_dim);
  io.Required("<NumLeftInputs>", &num_left_inputs);
  io.Required("<NumRightInputs>", &num_right_inputs);
  io.Required("<TimeStride>", &time_stride);
  io.Required("<NumLeftInputsRequired>", &num_left_inputs_required);
  io.Required("<NumRightInputsRequired>", &num_right_inputs_required);
  io.Required("<OutputContext>", &output_context);
  io.Required("<KeyScale>", &key_scale);
  io.Required("<StatsCount>", &stats_count);
  io.Required("<EntropyStats>", &entropy_stats);
  io.Required("<PosteriorStats>", &posterior_stats);
}

void RestrictedAttentionComponent::Describe(std::ostream &os) const {
  constexpr int32 kHeadsShown = 5;
  PrintDims(os, *this);
  os << ", num-heads=" << num_heads << ", time-stride=" << time_stride
     << ", key-dim=" << key_dim << ", value-dim=" << value_dim
     << ", num-left-inputs=" << num_left_inputs
     << ", num-right-inputs=" << num_right_inputs
     << ", context-dim=" << WindowSize()
     << ", num-left-inputs-required=" << num_left_inputs_required
     << ", num-right-inputs-required=" << num_right_inputs_required
     << ", output-context=" << output_context << ", key-scale=" << key_scale;
  if (stats_count == 0) return;
  const auto print_averages = [&](Span<const double> sums) {
    for (const double sum : sums) os << sum / stats_count << ',';
  };
  os << ", entropy=";
  print_averages(entropy_stats);
  for (int32 head = 0; head < std::min(num_heads, kHeadsShown); ++head) {
    os << " posterior-stats[" << head << "]=";
    print_averages(posterior_stats.Row(head));
  }
  os << " stats-count=" << stats_count;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
