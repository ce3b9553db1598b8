#include "nnet3/nnet-elementwise-component.h"

#include <algorithm>

#include "nnet3/component-support.h"
#include "nnet3/config-line.h"
#include "nnet3/field-io.h"
#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// Returns the size of a block.
int32 ReadDims(ConfigLine *config, PerElementComponent *c) {
  c->dim = config->RequireDim("dim");
  const int32 block_dim = config->GetOr("block-dim", c->dim);
  CheckBlockDim(c->dim, block_dim);
  return block_dim;
}

// If the config names a vector under `key`, takes that and returns true.
bool ReadRow(ConfigLine *config, const char *key, PerElementComponent *c) {
  std::string filename;
  if (!config->Get(key, &filename)) return false;
  const auto row = ReadKaldiObject<Vector<float>>(filename);
  CheckDim("The size of the vector", row.Dim());
  CheckSize("dim", config->GetOr("dim", row.Dim()), row.Dim());
  c->dim = row.Dim();
  c->linear_params =
      Matrix<float>(MatrixView<const float>(row.Data(), 1, row.Dim()));
  return true;
}

void InitScales(ConfigLine *config, const char *key, Rng *rng,
                PerElementComponent *c) {
  if (ReadRow(config, key, c)) return;
  c->dim = config->RequireDim("dim");
  c->linear_params = RandomRow(config, c->dim, 1, 0, rng);
}

void ScalesField(FieldIo &io, PerElementComponent *c) {
  io.RequiredRows({"<Params>"}, &c->linear_params);
  if (io.Reading()) c->dim = c->linear_params.NumCols();
}

void PrintExtremes(std::ostream &os, const char *name, Span<const float> row) {
  const auto [least, greatest] = std::minmax_element(row.begin(), row.end());
  os << ", " << name << "-min=" << *least << ", " << name
     << "-max=" << *greatest;
}

void PrintScales(std::ostream &os, Span<const float> scales) {
  PrintExtremes(os, "scales", scales);
  PrintMeanAndStddev(os, "scales", scales);
}

}  // namespace

void BlockReductionComponent::InitFromConfig(ConfigLine *config,
                                             Rng * /*rng*/) {
  input_dim = config->RequireDim("input-dim");
  output_dim = config->RequireDim("output-dim");
}

void BlockReductionComponent::Check() const {
  CheckDim("input-dim", input_dim);
  CheckDim("output-dim", output_dim);
  if (input_dim % output_dim != 0)
    KALDI_ERR << "output-dim=" << output_dim
              << " must divide input-dim=" << input_dim << ".";
}

void BlockReductionComponent::Fields(FieldIo &io) {
  io.Required("<InputDim>", &input_dim);
  io.Required("<OutputDim>", &output_dim);
}

void BlockReductionComponent::Describe(std::ostream &os) const {
  PrintDims(os, *this);
}

void SumBlockComponent::InitFromConfig(ConfigLine *config, Rng *rng) {
  BlockReductionComponent::InitFromConfig(config, rng);
  config->Get("scale", &scale);
}

void SumBlockComponent::Fields(FieldIo &io) {
  BlockReductionComponent::Fields(io);
  io.Required("<Scale>", &scale);
}

void SumBlockComponent::Describe(std::ostream &os) const {
  PrintDims(os, *this);
  os << ", scale=" << scale;
}

void PerElementComponent::Check() const {
  UpdatableComponent::Check();
  CheckBlockDim(dim, linear_params.NumCols());
}

void PerElementScaleComponent::InitFromConfig(ConfigLine *config, Rng *rng) {
  InitLearningSettings(config);
  InitScales(config, "vector", rng, this);
}

void PerElementScaleComponent::Fields(FieldIo &io) {
  LearningFields(io);
  ScalesField(io, this);
  io.Former("<IsGradient>", &is_gradient);
}

void PerElementScaleComponent::Describe(std::ostream &os) const {
  DescribeLearning(os);
  PrintScales(os, linear_params.Row(0));
}

void NaturalGradientPerElementScaleComponent::InitFromConfig(ConfigLine *config,
                                                             Rng *rng) {
  InitLearningSettings(config);
  InitScales(config, "scales", rng, this);
  natural_gradient.rank_in = config->GetOr("rank", 8);
  natural_gradient.update_period = config->GetOr("update-period", 10);
  config->Get("num-samples-history", &natural_gradient.num_samples_history);
  config->Get("alpha", &natural_gradient.alpha_in);
}

void NaturalGradientPerElementScaleComponent::Fields(FieldIo &io) {
  LearningFields(io);
  ScalesField(io, this);
  io.Required("<IsGradient>", &is_gradient);
  io.Required("<Rank>", &natural_gradient.rank_in);
  io.Required("<UpdatePeriod>", &natural_gradient.update_period);
  io.Required("<NumSamplesHistory>", &natural_gradient.num_samples_history);
  io.Required("<Alpha>", &natural_gradient.alpha_in);
  io.Discard<float>("<MaxChangePerMinibatch>");
}

void NaturalGradientPerElementScaleComponent::Describe(std::ostream &os) const {
  DescribeLearning(os);
  PrintScales(os, linear_params.Row(0));
  os << ", rank=" << natural_gradient.rank_in
     << ", update-period=" << natural_gradient.update_period
     << ", num-samples-history=" << natural_gradient.num_samples_history
     << ", alpha=" << natural_gradient.alpha_in;
}

void PerElementOffsetComponent::InitFromConfig(ConfigLine *config, Rng *rng) {
  InitLearningSettings(config);
  if (!ReadRow(config, "vector", this))
    linear_params = RandomRow(config, ReadDims(config, this), 0, 0, rng);
  config->Get("use-natural-gradient", &natural_gradient.enabled);
}

void PerElementOffsetComponent::Fields(FieldIo &io) {
  LearningFields(io);
  io.RequiredRows({"<Offsets>"}, &linear_params);
  io.Former("<IsGradient>", &is_gradient);
  if (io.Added("<Dim>", &dim))
    io.Required("<UseNaturalGradient>", &natural_gradient.enabled);
  else
    dim = linear_params.NumCols();
}

void PerElementOffsetComponent::Describe(std::ostream &os) const {
  DescribeLearning(os);
  PrintExtremes(os, "offsets", linear_params.Row(0));
  os << ", block-dim=" << linear_params.NumCols()
     << ", use-natural-gradient=" << natural_gradient.enabled;
  PrintMeanAndStddev(os, "offsets", linear_params.Row(0));
}

void ScaleAndOffsetComponent::InitFromConfig(ConfigLine *config,
                                             Rng * /*rng*/) {
  InitLearningSettings(config);
  linear_params.Resize(2, ReadDims(config, this));
  std::fill_n(linear_params.RowData(0), linear_params.NumCols(), 1.0f);
  config->Get("use-natural-gradient", &natural_gradient.enabled);
  config->Get("rank", &natural_gradient.rank_in);
}

void ScaleAndOffsetComponent::Fields(FieldIo &io) {
  LearningFields(io);
  io.Required("<Dim>", &dim);
  io.RequiredRows({"<Scales>", "<Offsets>"}, &linear_params);
  io.Required("<UseNaturalGradient>", &natural_gradient.enabled);
  io.Required("<Rank>", &natural_gradient.rank_in);
}

void ScaleAndOffsetComponent::Describe(std::ostream &os) const {
  DescribeLearning(os);
  os << ", rank=" << natural_gradient.rank_in;
  if (linear_params.NumCols() != dim)
    os << ", block-size=" << linear_params.NumCols();
  PrintMeanAndStddev(os, "scales", linear_params.Row(0));
  PrintMeanAndStddev(os, "offsets", linear_params.Row(1));
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
