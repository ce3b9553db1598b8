#include "nnet3/nnet-recurrent-component.h"

#include <algorithm>

#include "nnet3/component-support.h"
#include "nnet3/config-line.h"
#include "nnet3/field-io.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr int32 kNumPeepholes = 3;

// Files and Info() give averages, where memory holds sums.
template <typename To, typename From>
To Scaled(const From &values, double scale) {
  To result(values.View());
  result.Scale(scale);
  return result;
}

}  // namespace

// Kaldi fixes these.
LstmNonlinearityComponent::LstmNonlinearityComponent() {
  natural_gradient.estimates = NaturalGradientSettings::kColumns;
  natural_gradient.update_period = 2;
  natural_gradient.num_samples_history = 1000;
}

void LstmNonlinearityComponent::InitFromConfig(ConfigLine *config, Rng *rng) {
  InitLearningSettings(config);
  const int32 cell_dim = config->RequireDim("cell-dim");
  linear_params = RandomMatrix(kNumPeepholes, cell_dim,
                               config->GetOr("param-stddev", 1.0f), rng);
  config->Get("use-dropout", &use_dropout);
  const float tanh = config->GetOr("tanh-self-repair-threshold", 0.2f),
              sigmoid = config->GetOr("sigmoid-self-repair-threshold", 0.05f);
  const float scale = config->GetOr("self-repair-scale", 1e-5f);
  const std::vector<float> repair{sigmoid, sigmoid, tanh,  sigmoid, tanh,
                                  scale,   scale,   scale, scale,   scale};
  self_repair_config = Vector<float>(Span<const float>(repair));
  ZeroStats();
}

void LstmNonlinearityComponent::Check() const {
  UpdatableComponent::Check();
  CheckDim("The input's dimension", int64{5} * CellDim());
  CheckSize("The number of parameter rows", linear_params.NumRows(),
            kNumPeepholes);
  CheckSize("The size of the self-repair settings", self_repair_config.Dim(),
            int64{2} * kNumFunctions);
  CheckSize("The size of the self-repair statistics", self_repair_total.Dim(),
            kNumFunctions);
  for (const Matrix<double> *stats : {&value_sum, &deriv_sum}) {
    CheckSize("The rows of the statistics", stats->NumRows(), kNumFunctions);
    CheckSize("The columns of the statistics", stats->NumCols(), CellDim());
  }
}

void LstmNonlinearityComponent::Scale(float scale) {
  UpdatableComponent::Scale(scale);
  for (const Span<double> stats :
       {value_sum.Elements(), deriv_sum.Elements(), self_repair_total.View(),
        Span<double>(&count, 1)})
    ScaleOrZero(scale, stats);
}

void LstmNonlinearityComponent::Add(float alpha, const Component &other) {
  UpdatableComponent::Add(alpha, other);
  const auto &source = dynamic_cast<const LstmNonlinearityComponent &>(other);
  value_sum.AddMat(alpha, source.value_sum);
  deriv_sum.AddMat(alpha, source.deriv_sum);
  self_repair_total.AddVec(alpha, source.self_repair_total);
  count += alpha * source.count;
}

void LstmNonlinearityComponent::ZeroStats() {
  value_sum.Resize(kNumFunctions, CellDim());
  deriv_sum.Resize(kNumFunctions, CellDim());
  self_repair_total.Resize(kNumFunctions);
  count = 0;
}

void LstmNonlinearityComponent::Fields(FieldIo &io) {
  LearningFields(io);
  io.Required("<Params>", &linear_params);
  const double share = count != 0 ? 1 / count : 0;
  auto values = Scaled<Matrix<float>>(value_sum, share),
       slopes = Scaled<Matrix<float>>(deriv_sum, share);
  auto repaired =
      Scaled<Vector<float>>(self_repair_total, share / std::max(CellDim(), 1));
  io.Required("<ValueAvg>", &values);
  io.Required("<DerivAvg>", &slopes);
  io.Required("<SelfRepairConfig>", &self_repair_config);
  io.Required("<SelfRepairProb>", &repaired);
  io.Optional("<UseDropout>", &use_dropout, false);
  io.Required("<Count>", &count);
  if (!io.Reading()) return;
  value_sum = Scaled<Matrix<double>>(values, count);
  deriv_sum = Scaled<Matrix<double>>(slopes, count);
  self_repair_total = Scaled<Vector<double>>(repaired, count * CellDim());
}

void LstmNonlinearityComponent::Describe(std::ostream &os) const {
  DescribeLearning(os);
  os << ", cell-dim=" << CellDim() << ", use-dropout=" << use_dropout;
  const char *const peepholes[kNumPeepholes] = {"w_ic", "w_fc", "w_oc"};
  for (int32 i = 0; i < kNumPeepholes; ++i)
    PrintRms(os, peepholes[i],
             Matrix<float>(linear_params.View().RowRange(i, 1)));
  if (count > 0) PrintCount(os, count);
  const char *const functions[kNumFunctions] = {
      "i_t_sigmoid", "f_t_sigmoid", "c_t_tanh", "o_t_sigmoid", "m_t_tanh"};
  for (int32 i = 0; i < kNumFunctions; ++i) {
    os << ", " << functions[i]
       << "={ self-repair-lower-threshold=" << self_repair_config(i)
       << ", self-repair-scale=" << self_repair_config(kNumFunctions + i);
    if (count > 0)
      os << ", self-repaired-proportion="
         << self_repair_total(i) / (count * CellDim()) << ", value-avg="
         << SummarizeVector(Scaled<Matrix<float>>(value_sum, 1 / count).Row(i))
         << ", deriv-avg="
         << SummarizeVector(Scaled<Matrix<float>>(deriv_sum, 1 / count).Row(i));
    os << " }";
  }
}

void DropoutMaskComponent::InitFromConfig(ConfigLine *config, Rng * /*rng*/) {
  output_dim = config->RequireDim("output-dim");
  config->Get("dropout-proportion", &dropout_proportion);
  config->Get("continuous", &continuous);
  config->Get("test-mode", &test_mode);
}

void DropoutMaskComponent::Check() const {
  CheckDim("output-dim", output_dim);
  CheckRange("dropout-proportion", dropout_proportion, 0, 1);
}

void DropoutMaskComponent::Fields(FieldIo &io) {
  io.Required("<OutputDim>", &output_dim);
  io.Required("<DropoutProportion>", &dropout_proportion);
  io.Added("<TestMode>", &test_mode);
  io.Flag("<Continuous>", &continuous);
}

void DropoutMaskComponent::Describe(std::ostream &os) const {
  os << ", output-dim=" << output_dim
     << ", dropout-proportion=" << dropout_proportion
     << (continuous ? ", continuous=true" : "");
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
