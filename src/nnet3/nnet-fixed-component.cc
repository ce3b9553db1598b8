#include "nnet3/nnet-fixed-component.h"

#include <algorithm>

#include "nnet3/component-support.h"
#include "nnet3/config-line.h"
#include "nnet3/field-io.h"
#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// The vector in the file that `key` names; without one, `dim` random values.
Vector<float> VectorFromConfig(const char *key, ConfigLine *config, Rng *rng) {
  if (config->Has(key) || !config->Has("dim"))
    return ReadKaldiObject<Vector<float>>(config->Require<std::string>(key));
  return RandomVector(config->RequireDim("dim"), 0.0f, 1.0f, rng);
}

}  // namespace

void FixedAffineComponent::InitFromConfig(ConfigLine *config, Rng *rng) {
  if (ReadParamsFromConfig(config, &linear_params, &bias_params)) return;
  const int32 cols = config->RequireDim("input-dim");
  const int32 rows = config->RequireDim("output-dim");
  linear_params = RandomMatrix(rows, cols, 1.0f, rng);
  bias_params = RandomVector(rows, 0.0f, 1.0f, rng);
}

void FixedAffineComponent::Check() const {
  CheckDim("input-dim", InputDim());
  CheckDim("output-dim", OutputDim());
  CheckSize("The size of the bias", bias_params.Dim(), OutputDim());
}

void FixedAffineComponent::Fields(FieldIo &io) {
  io.Required("<LinearParams>", &linear_params);
  io.Required("<BiasParams>", &bias_params);
}

void FixedAffineComponent::Describe(std::ostream &os) const {
  PrintDims(os, *this);
  PrintRms(os, "linear-params", linear_params);
  PrintMeanAndStddev(os, "bias", bias_params);
}

void FixedScaleComponent::InitFromConfig(ConfigLine *config, Rng *rng) {
  scales = VectorFromConfig("scales", config, rng);
}

void FixedScaleComponent::Check() const { CheckDim("dim", scales.Dim()); }

void FixedScaleComponent::Fields(FieldIo &io) {
  io.Required("<Scales>", &scales);
}

void FixedScaleComponent::Describe(std::ostream &os) const {
  PrintDims(os, *this);
  PrintMeanAndStddev(os, "scales", scales);
}

void FixedBiasComponent::InitFromConfig(ConfigLine *config, Rng *rng) {
  bias = VectorFromConfig("bias", config, rng);
}

void FixedBiasComponent::Check() const { CheckDim("dim", bias.Dim()); }

void FixedBiasComponent::Fields(FieldIo &io) { io.Required("<Bias>", &bias); }

void FixedBiasComponent::Describe(std::ostream &os) const {
  PrintDims(os, *this);
  PrintMeanAndStddev(os, "bias", bias);
}

void NoOpComponent::InitFromConfig(ConfigLine *config, Rng * /*rng*/) {
  dim = config->RequireDim("dim");
  config->Get("backprop-scale", &backprop_scale);
}

void NoOpComponent::Check() const { CheckDim("dim", dim); }

void NoOpComponent::Fields(FieldIo &io) {
  io.Required("<Dim>", &dim);
  // Older files store it like an activation function.
  for (const char *tag : {"<ValueAvg>", "<DerivAvg>"})
    io.Discard<Vector<float>>(tag);
  io.Discard<double>("<Count>");
  io.Discard<Vector<float>>("<OderivRms>");
  for (const char *tag :
       {"<OderivCount>", "<NumDimsSelfRepaired>", "<NumDimsProcessed>"})
    io.Discard<double>(tag);
  io.Added("<BackpropScale>", &backprop_scale);
}

void NoOpComponent::Describe(std::ostream &os) const {
  os << ", dim=" << dim;
  if (backprop_scale != 1.0f) os << ", backprop-scale=" << backprop_scale;
}

void PermuteComponent::InitFromConfig(ConfigLine *config, Rng * /*rng*/) {
  column_map = config->Require<std::vector<int32>>("column-map");
}

void PermuteComponent::Check() const {
  CheckDim("The length of column-map", static_cast<int64>(column_map.size()));
  std::vector<bool> seen(column_map.size());
  for (const int32 column : column_map) {
    if (column < 0 || column >= InputDim() || seen[column])
      KALDI_ERR << "column-map must hold each of 0 to " << InputDim() - 1
                << " once.";
    seen[column] = true;
  }
}

void PermuteComponent::Fields(FieldIo &io) {
  io.RequiredIndexes("<ColumnMap>", &column_map);
}

void PermuteComponent::Describe(std::ostream &os) const {
  constexpr int32 kShown = 5;
  os << ", dim=" << InputDim() << " , column-map=[ ";
  for (int32 i = 0; i < std::min(kShown, InputDim()); ++i)
    os << column_map[i] << ' ';
  os << (InputDim() > kShown ? "... ]" : "]");
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
