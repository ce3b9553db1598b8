#include "nnet3/nnet-updatable-component.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "nnet3/component-support.h"
#include "nnet3/config-line.h"
#include "nnet3/field-io.h"
#include "nnet3/nnet-descriptor.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

double DotInDouble(Span<const float> a, Span<const float> b) {
  double sum = 0.0;
  for (size_t i = 0; i < a.size; ++i) sum += double{a[i]} * b[i];
  return sum;
}

void CheckSameShape(const UpdatableComponent &a, const UpdatableComponent &b) {
  CheckSize("The number of rows", b.linear_params.NumRows(),
            a.linear_params.NumRows());
  CheckSize("The number of columns", b.linear_params.NumCols(),
            a.linear_params.NumCols());
  CheckSize("The size of the bias", b.bias_params.Dim(), a.bias_params.Dim());
}

// Draws parameters for `num_offsets` spliced copies of the input.
void InitRandomParams(ConfigLine *config, int64 num_offsets, bool with_bias,
                      Rng *rng, UpdatableComponent *c) {
  const int64 cols = config->RequireDim("input-dim") * num_offsets;
  const int32 rows = config->RequireDim("output-dim");
  float stddev = config->GetOr("param-stddev", -1.0f);
  if (stddev < 0.0f) stddev = 1.0f / std::sqrt(static_cast<float>(cols));
  c->linear_params = RandomMatrix(rows, cols, stddev, rng);
  if (!with_bias) return;
  const float mean = config->GetOr("bias-mean", 0.0f);
  c->bias_params =
      RandomVector(rows, mean, config->GetOr("bias-stddev", 1.0f), rng);
}

// The parameters of a component that has no time offsets.
void InitParams(ConfigLine *config, bool with_bias, Rng *rng,
                UpdatableComponent *c) {
  if (!ReadParamsFromConfig(config, &c->linear_params,
                            with_bias ? &c->bias_params : nullptr))
    InitRandomParams(config, 1, with_bias, rng, c);
  config->Get("orthonormal-constraint", &c->orthonormal_constraint);
}

void InitRanksAndHistory(ConfigLine *config, UpdatableComponent *c) {
  NaturalGradientSettings &ng = c->natural_gradient;
  ng.rank_in = config->GetOr("rank-in", -1);
  ng.rank_out = config->GetOr("rank-out", -1);
  if (ng.rank_in < 0)
    ng.rank_in = std::min(20, (c->linear_params.NumCols() + 1) / 2);
  if (ng.rank_out < 0)
    ng.rank_out = std::min(80, (c->linear_params.NumRows() + 1) / 2);
  config->Get("num-samples-history", &ng.num_samples_history);
}

// The affine and linear components have one alpha for both sides.
void InitSharedAlphaAndPeriod(ConfigLine *config, NaturalGradientSettings *ng) {
  config->Get("alpha", &ng->alpha_in);
  ng->alpha_out = ng->alpha_in;
  config->Get("update-period", &ng->update_period);
}

void SharedAlphaField(FieldIo &io, NaturalGradientSettings *ng) {
  io.Required("<Alpha>", &ng->alpha_in);
  if (io.Reading()) ng->alpha_out = ng->alpha_in;
}

void PrintConstraint(std::ostream &os, float constraint) {
  if (constraint != 0.0f) os << ", orthonormal-constraint=" << constraint;
}

void PrintRanksAndHistory(std::ostream &os, const NaturalGradientSettings &ng) {
  os << ", rank-in=" << ng.rank_in << ", rank-out=" << ng.rank_out
     << ", num-samples-history=" << ng.num_samples_history
     << ", update-period=" << ng.update_period;
}

}  // namespace

int64 UpdatableComponent::NumParameters() const {
  return static_cast<int64>(linear_params.Elements().size) + bias_params.Dim();
}

double UpdatableComponent::DotProduct(const UpdatableComponent &other) const {
  CheckSameShape(*this, other);
  return DotInDouble(linear_params.Elements(), other.linear_params.Elements()) +
         DotInDouble(bias_params, other.bias_params);
}

void UpdatableComponent::Check() const {
  CheckDim("The number of parameter rows", linear_params.NumRows());
  CheckDim("The number of parameter columns", linear_params.NumCols());
  if (bias_params.Dim() != 0)
    CheckSize("The size of the bias", bias_params.Dim(),
              linear_params.NumRows());
  CheckRange("learning-rate", learning_rate, 0.0, HUGE_VAL);
  CheckRange("learning-rate-factor", learning_rate_factor, 0.0, HUGE_VAL);
  CheckRange("max-change", max_change, 0.0, HUGE_VAL);
  CheckRange("l2-regularize", l2_regularize, 0.0, HUGE_VAL);
  CheckPositive("rank-in", natural_gradient.rank_in);
  CheckPositive("rank-out", natural_gradient.rank_out);
  CheckPositive("update-period", natural_gradient.update_period);
  CheckPositive("num-samples-history", natural_gradient.num_samples_history);
  CheckRange("alpha", natural_gradient.alpha_in, 0.0, HUGE_VAL);
  CheckRange("alpha", natural_gradient.alpha_out, 0.0, HUGE_VAL);
}

void UpdatableComponent::Scale(float scale) {
  ScaleOrZero(scale, linear_params.Elements());
  ScaleOrZero(scale, bias_params.View());
}

void UpdatableComponent::Add(float alpha, const Component &other) {
  const auto &source = dynamic_cast<const UpdatableComponent &>(other);
  CheckSameShape(*this, source);
  linear_params.AddMat(alpha, source.linear_params);
  bias_params.AddVec(alpha, source.bias_params);
}

void UpdatableComponent::InitLearningSettings(ConfigLine *config) {
  // As in Kaldi, the factor only acts when the rate is next set.
  config->Get("learning-rate", &learning_rate);
  config->Get("learning-rate-factor", &learning_rate_factor);
  config->Get("max-change", &max_change);
  config->Get("l2-regularize", &l2_regularize);
}

void UpdatableComponent::LearningFields(FieldIo &io) {
  io.Optional("<LearningRateFactor>", &learning_rate_factor, 1.0f);
  io.Optional("<IsGradient>", &is_gradient, false);
  io.Optional("<MaxChange>", &max_change, 0.0f);
  io.Optional("<L2Regularize>", &l2_regularize, 0.0f);
  io.Added("<LearningRate>", &learning_rate);
}

void UpdatableComponent::DescribeLearning(std::ostream &os) const {
  PrintDims(os, *this);
  os << ", learning-rate=" << learning_rate;
  if (is_gradient) os << ", is-gradient=true";
  if (l2_regularize != 0.0f) os << ", l2-regularize=" << l2_regularize;
  if (learning_rate_factor != 1.0f)
    os << ", learning-rate-factor=" << learning_rate_factor;
  if (max_change > 0.0f) os << ", max-change=" << max_change;
}

void AffineComponent::InitFromConfig(ConfigLine *config, Rng *rng) {
  InitLearningSettings(config);
  InitParams(config, /*with_bias=*/true, rng, this);
}

void AffineComponent::Check() const {
  UpdatableComponent::Check();
  CheckSize("The size of the bias", bias_params.Dim(), OutputDim());
}

void AffineComponent::Fields(FieldIo &io) {
  LearningFields(io);
  io.Required("<LinearParams>", &linear_params);
  io.Required("<BiasParams>", &bias_params);
  io.Former("<IsGradient>", &is_gradient);
  io.Optional("<OrthonormalConstraint>", &orthonormal_constraint, 0.0f);
}

void AffineComponent::Describe(std::ostream &os) const {
  DescribeLearning(os);
  PrintConstraint(os, orthonormal_constraint);
  PrintMatrixStats(os, "linear-params", linear_params);
  PrintMeanAndStddev(os, "bias", bias_params);
}

void NaturalGradientAffineComponent::InitFromConfig(ConfigLine *config,
                                                    Rng *rng) {
  InitLearningSettings(config);
  InitParams(config, /*with_bias=*/true, rng, this);
  InitRanksAndHistory(config, this);
  InitSharedAlphaAndPeriod(config, &natural_gradient);
}

void NaturalGradientAffineComponent::Check() const {
  UpdatableComponent::Check();
  CheckSize("The size of the bias", bias_params.Dim(), OutputDim());
}

void NaturalGradientAffineComponent::Fields(FieldIo &io) {
  LearningFields(io);
  io.Required("<LinearParams>", &linear_params);
  io.Required("<BiasParams>", &bias_params);
  io.Required("<RankIn>", &natural_gradient.rank_in);
  io.Required("<RankOut>", &natural_gradient.rank_out);
  io.Optional("<OrthonormalConstraint>", &orthonormal_constraint, 0.0f);
  io.Required("<UpdatePeriod>", &natural_gradient.update_period);
  io.Required("<NumSamplesHistory>", &natural_gradient.num_samples_history);
  SharedAlphaField(io, &natural_gradient);
  io.Discard<float>("<MaxChangePerSample>");
  io.Former("<IsGradient>", &is_gradient);
  io.Discard<double>("<UpdateCount>");
  io.Discard<double>("<ActiveScalingCount>");
  io.Discard<double>("<MaxChangeScaleStats>");
}

void NaturalGradientAffineComponent::Describe(std::ostream &os) const {
  DescribeLearning(os);
  PrintConstraint(os, orthonormal_constraint);
  PrintMatrixStats(os, "linear-params", linear_params);
  PrintMeanAndStddev(os, "bias", bias_params);
  PrintRanksAndHistory(os, natural_gradient);
  os << ", alpha=" << natural_gradient.alpha_in;
}

void LinearComponent::InitFromConfig(ConfigLine *config, Rng *rng) {
  InitLearningSettings(config);
  InitParams(config, /*with_bias=*/false, rng, this);
  InitRanksAndHistory(config, this);
  InitSharedAlphaAndPeriod(config, &natural_gradient);
  config->Get("use-natural-gradient", &natural_gradient.enabled);
}

void LinearComponent::Fields(FieldIo &io) {
  LearningFields(io);
  io.Required("<Params>", &linear_params);
  io.Optional("<OrthonormalConstraint>", &orthonormal_constraint, 0.0f);
  io.Required("<UseNaturalGradient>", &natural_gradient.enabled);
  io.Required("<RankInOut>", &natural_gradient.rank_in,
              &natural_gradient.rank_out);
  SharedAlphaField(io, &natural_gradient);
  io.Required("<NumSamplesHistory>", &natural_gradient.num_samples_history);
  io.Required("<UpdatePeriod>", &natural_gradient.update_period);
}

void LinearComponent::Describe(std::ostream &os) const {
  DescribeLearning(os);
  PrintMatrixStats(os, "params", linear_params);
  PrintConstraint(os, orthonormal_constraint);
  os << ", use-natural-gradient=" << natural_gradient.enabled;
  PrintRanksAndHistory(os, natural_gradient);
  os << ", alpha=" << natural_gradient.alpha_in;
}

void TdnnComponent::InitFromConfig(ConfigLine *config, Rng *rng) {
  InitLearningSettings(config);
  time_offsets = config->Require<std::vector<int32>>("time-offsets");
  CheckDim("The number of time-offsets",
           static_cast<int64>(time_offsets.size()));
  // The bias keys are accepted even where use-bias=false leaves them no role.
  InitRandomParams(config, static_cast<int64>(time_offsets.size()),
                   /*with_bias=*/true, rng, this);
  if (!config->GetOr("use-bias", true)) bias_params.Resize(0);
  config->Get("orthonormal-constraint", &orthonormal_constraint);
  InitRanksAndHistory(config, this);
  config->Get("use-natural-gradient", &natural_gradient.enabled);
  config->Get("alpha-in", &natural_gradient.alpha_in);
  config->Get("alpha-out", &natural_gradient.alpha_out);
}

void TdnnComponent::Check() const {
  UpdatableComponent::Check();
  const size_t count = time_offsets.size();
  if (count == 0 ||
      std::set<int32>(time_offsets.begin(), time_offsets.end()).size() != count)
    KALDI_ERR << "time-offsets must list one or more distinct offsets.";
  for (const int32 offset : time_offsets)
    CheckRange("A time offset", offset, -kMaxTimeOffset, kMaxTimeOffset);
  if (linear_params.NumCols() % count != 0)
    KALDI_ERR << linear_params.NumCols()
              << " parameter columns do not divide among " << count
              << " time offsets.";
}

void TdnnComponent::Fields(FieldIo &io) {
  NaturalGradientSettings &ng = natural_gradient;
  LearningFields(io);
  io.Required("<TimeOffsets>", &time_offsets);
  io.Required("<LinearParams>", &linear_params);
  io.Required("<BiasParams>", &bias_params);
  io.Required("<OrthonormalConstraint>", &orthonormal_constraint);
  io.Required("<UseNaturalGradient>", &ng.enabled);
  io.Required("<NumSamplesHistory>", &ng.num_samples_history);
  if (!io.Added("<AlphaInOut>", &ng.alpha_in, &ng.alpha_out))
    SharedAlphaField(io, &ng);
  io.Required("<RankInOut>", &ng.rank_in, &ng.rank_out);
}

void TdnnComponent::Describe(std::ostream &os) const {
  DescribeLearning(os);
  PrintConstraint(os, orthonormal_constraint);
  os << ", time-offsets=" << JoinIntegers(time_offsets);
  PrintMatrixStats(os, "linear-params", linear_params);
  if (bias_params.Dim() == 0)
    os << ", has-bias=false";
  else
    PrintMeanAndStddev(os, "bias", bias_params);
  if (natural_gradient.enabled) {
    PrintRanksAndHistory(os, natural_gradient);
    os << ", alpha-in=" << natural_gradient.alpha_in
       << ", alpha-out=" << natural_gradient.alpha_out;
  } else {
    os << ", use-natural-gradient=false";
  }
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
