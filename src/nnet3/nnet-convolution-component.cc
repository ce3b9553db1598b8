// TimeHeightConvolutionComponent of nnet-updatable-component.h.

#include <algorithm>
#include <cmath>
#include <functional>

#include "nnet3/component-support.h"
#include "nnet3/config-line.h"
#include "nnet3/field-io.h"
#include "nnet3/nnet-descriptor.h"
#include "nnet3/nnet-updatable-component.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

template <typename T>
void CheckAscending(const char *key, const std::vector<T> &values) {
  if (values.empty() ||
      std::adjacent_find(values.begin(), values.end(),
                         std::greater_equal<T>()) != values.end())
    KALDI_ERR << key
              << " must list one or more distinct offsets in ascending order.";
}

// Adds the identity to the filter tap at offset (0, 0).
void AddIdentity(TimeHeightConvolutionComponent *c) {
  const auto centre =
      std::find(c->offsets.begin(), c->offsets.end(), std::pair(0, 0));
  if (centre == c->offsets.end() || c->num_filters_in != c->num_filters_out)
    KALDI_ERR
        << "init-unit=true needs the offset 0,0 and as many filters in as out.";
  const auto first =
      static_cast<int32>(centre - c->offsets.begin()) * c->num_filters_in;
  for (int32 f = 0; f < c->num_filters_in; ++f)
    c->linear_params(f, first + f) += 1.0f;
}

}  // namespace

std::vector<int32> TimeHeightConvolutionComponent::AllTimeOffsets() const {
  std::vector<int32> times;
  for (const auto &offset : offsets)
    if (times.empty() || times.back() != offset.first)
      times.push_back(offset.first);
  return times;
}

void TimeHeightConvolutionComponent::InitOffsets(ConfigLine *config) {
  if (std::string pairs; config->Get("offsets", &pairs)) {
    for (const std::string &pair : Split(pairs, ";")) {
      const std::vector<int32> parts = ParseIntegers(pair, ",", "offsets");
      if (parts.size() != 2)
        KALDI_ERR << "offsets must be time,height pairs separated by ';'.";
      offsets.emplace_back(parts[0], parts[1]);
    }
    std::sort(offsets.begin(), offsets.end());
  } else {
    const auto times = config->Require<std::vector<int32>>("time-offsets");
    const auto heights = config->Require<std::vector<int32>>("height-offsets");
    CheckAscending("time-offsets", times);
    CheckAscending("height-offsets", heights);
    for (const int32 time : times)
      for (const int32 height : heights) offsets.emplace_back(time, height);
  }
  const auto required = config->GetOr<std::string>("required-time-offsets", "");
  required_time_offsets =
      required.empty() || required == "undef"
          ? AllTimeOffsets()
          : ParseIntegers(required, ",", "required-time-offsets");
}

void TimeHeightConvolutionComponent::InitFromConfig(ConfigLine *config,
                                                    Rng *rng) {
  InitLearningSettings(config);
  num_filters_in = config->RequireDim("num-filters-in");
  num_filters_out = config->RequireDim("num-filters-out");
  height_in = config->RequireDim("height-in");
  height_out = config->RequireDim("height-out");
  config->Get("height-subsample-out", &height_subsample_out);
  config->Get("max-memory-mb", &max_memory_mb);
  InitOffsets(config);
  CheckGeometry();

  const int64 cols = num_filters_in * static_cast<int64>(offsets.size());
  float stddev = config->GetOr("param-stddev", -1.0f);
  if (stddev < 0.0f) stddev = 1.0f / std::sqrt(static_cast<float>(cols));
  linear_params = RandomMatrix(num_filters_out, cols, stddev, rng);
  bias_params = RandomVector(num_filters_out, 0.0f,
                             config->GetOr("bias-stddev", 0.0f), rng);
  if (config->GetOr("init-unit", false)) AddIdentity(this);

  NaturalGradientSettings &ng = natural_gradient;
  config->Get("use-natural-gradient", &ng.enabled);
  ng.rank_in = config->GetOr("rank-in", -1);
  ng.rank_out = config->GetOr("rank-out", -1);
  if (ng.rank_in < 0)
    ng.rank_in = std::min(80, linear_params.NumCols() / 2 + 1);
  if (ng.rank_out < 0) ng.rank_out = std::min(80, (num_filters_out + 1) / 2);
  config->Get("alpha-in", &ng.alpha_in);
  config->Get("alpha-out", &ng.alpha_out);
  config->Get("num-minibatches-history", &ng.num_minibatches_history);
}

void TimeHeightConvolutionComponent::CheckGeometry() const {
  CheckDim("num-filters-in", num_filters_in);
  CheckDim("num-filters-out", num_filters_out);
  CheckDim("height-in times num-filters-in", int64{height_in} * num_filters_in);
  CheckDim("height-out times num-filters-out",
           int64{height_out} * num_filters_out);
  CheckDim("height-out times height-subsample-out",
           int64{height_out} * height_subsample_out);
  CheckAscending("offsets", offsets);
  CheckAscending("required-time-offsets", required_time_offsets);
  const std::vector<int32> times = AllTimeOffsets();
  if (!std::includes(times.begin(), times.end(), required_time_offsets.begin(),
                     required_time_offsets.end()))
    KALDI_ERR << "required-time-offsets must be among the time offsets.";
  for (const auto &[time, height] : offsets) {
    CheckRange("A time offset", time, -kMaxTimeOffset, kMaxTimeOffset);
    CheckRange("A height offset", height, -kMaxDim, kMaxDim);
  }
  for (int32 h = 0; h < height_out; ++h) {
    const auto reads_input = [&](const std::pair<int32, int32> &offset) {
      const int32 source = h * height_subsample_out + offset.second;
      return source >= 0 && source < height_in;
    };
    if (std::none_of(offsets.begin(), offsets.end(), reads_input))
      KALDI_ERR
          << "Output height " << h
          << " reads only padding; lower height-out or change the offsets.";
  }
}

void TimeHeightConvolutionComponent::Check() const {
  UpdatableComponent::Check();
  CheckGeometry();
  CheckSize("The number of parameter rows", linear_params.NumRows(),
            num_filters_out);
  CheckSize("The number of parameter columns", linear_params.NumCols(),
            num_filters_in * static_cast<int64>(offsets.size()));
  CheckSize("The size of the bias", bias_params.Dim(), num_filters_out);
  if (!(natural_gradient.num_minibatches_history > 1.0f))
    KALDI_ERR << "num-minibatches-history must be more than 1.";
}

void TimeHeightConvolutionComponent::Fields(FieldIo &io) {
  NaturalGradientSettings &ng = natural_gradient;
  LearningFields(io);
  io.Required("<Model>");
  io.Required("<ConvolutionModel>");
  io.Required("<NumFiltersIn>", &num_filters_in);
  io.Required("<NumFiltersOut>", &num_filters_out);
  io.Required("<HeightIn>", &height_in);
  io.Required("<HeightOut>", &height_out);
  io.Required("<HeightSubsampleOut>", &height_subsample_out);
  io.Required("<Offsets>", &offsets);
  io.Required("<RequiredTimeOffsets>", &required_time_offsets);
  io.Required("</ConvolutionModel>");
  io.Required("<LinearParams>", &linear_params);
  io.Required("<BiasParams>", &bias_params);
  io.Required("<MaxMemoryMb>", &max_memory_mb);
  io.Required("<UseNaturalGradient>", &ng.enabled);
  io.Required("<NumMinibatchesHistory>", &ng.num_minibatches_history);
  io.Required("<AlphaInOut>", &ng.alpha_in, &ng.alpha_out);
  io.Required("<RankInOut>", &ng.rank_in, &ng.rank_out);
}

void TimeHeightConvolutionComponent::Describe(std::ostream &os) const {
  const NaturalGradientSettings &ng = natural_gradient;
  DescribeLearning(os);
  os << " num-filters-in=" << num_filters_in
     << ", num-filters-out=" << num_filters_out << ", height-in=" << height_in
     << ", height-out=" << height_out
     << ", height-subsample-out=" << height_subsample_out
     << ", {time,height}-offsets=[";
  for (size_t i = 0; i < offsets.size(); ++i)
    os << (i == 0 ? "" : " ") << offsets[i].first << ',' << offsets[i].second;
  os << "], required-time-offsets=[" << JoinIntegers(required_time_offsets)
     << "], input-dim=" << InputDim() << ", output-dim=" << OutputDim();
  PrintRms(os, "filter-params", linear_params);
  PrintMeanAndStddev(os, "bias-params", bias_params);
  os << ", num-params=" << NumParameters()
     << ", max-memory-mb=" << max_memory_mb
     << ", use-natural-gradient=" << (ng.enabled ? 1 : 0);
  if (ng.enabled)
    os << ", num-minibatches-history=" << ng.num_minibatches_history
       << ", rank-in=" << ng.rank_in << ", rank-out=" << ng.rank_out
       << ", alpha=" << ng.alpha_in;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
