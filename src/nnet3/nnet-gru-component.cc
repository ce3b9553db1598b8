#include "nnet3/nnet-gru-component.h"

#include <cmath>

#include "nnet3/component-support.h"
#include "nnet3/config-line.h"
#include "nnet3/field-io.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void GruComponent::Check() const {
  UpdatableComponent::Check();
  CheckDim("The input's dimension", int64{3} * CellDim());
  CheckSize("The size of the statistics", value_sum.Dim(), CellDim());
  CheckSize("The size of the statistics", deriv_sum.Dim(), CellDim());
  CheckRange("self-repair-threshold", self_repair_threshold, 0, HUGE_VAL);
  CheckRange("self-repair-scale", self_repair_scale, 0, HUGE_VAL);
}

void GruComponent::Scale(float scale) {
  UpdatableComponent::Scale(scale);
  for (const Span<double> stats :
       {value_sum.View(), deriv_sum.View(), Span<double>(&self_repair_total, 1),
        Span<double>(&count, 1)})
    ScaleOrZero(scale, stats);
}

void GruComponent::Add(float alpha, const Component &other) {
  UpdatableComponent::Add(alpha, other);
  const auto &source = dynamic_cast<const GruComponent &>(other);
  value_sum.AddVec(alpha, source.value_sum);
  deriv_sum.AddVec(alpha, source.deriv_sum);
  self_repair_total += alpha * source.self_repair_total;
  count += alpha * source.count;
}

void GruComponent::ZeroStats() {
  value_sum.Resize(CellDim());
  deriv_sum.Resize(CellDim());
  self_repair_total = count = 0;
}

void GruComponent::InitSettings(ConfigLine *config) {
  InitLearningSettings(config);
  config->Get("self-repair-threshold", &self_repair_threshold);
  config->Get("self-repair-scale", &self_repair_scale);
  config->Get("alpha", &natural_gradient.alpha_in);
  natural_gradient.alpha_out = natural_gradient.alpha_in;
  config->Get("update-period", &natural_gradient.update_period);
  ZeroStats();
}

void GruComponent::StatsFields(FieldIo &io) {
  Vector<float> values = Average(value_sum, count),
                slopes = Average(deriv_sum, count);
  io.Required("<ValueAvg>", &values);
  io.Required("<DerivAvg>", &slopes);
  io.Required("<SelfRepairTotal>", &self_repair_total);
  io.Required("<Count>", &count);
  io.Required("<SelfRepairThreshold>", &self_repair_threshold);
  io.Required("<SelfRepairScale>", &self_repair_scale);
  io.Required("<Alpha>", &natural_gradient.alpha_in);
  if (!io.Reading()) return;
  value_sum = SumFromAverage(values, count);
  deriv_sum = SumFromAverage(slopes, count);
  natural_gradient.alpha_out = natural_gradient.alpha_in;
}

void GruComponent::DescribeStats(std::ostream &os) const {
  PrintRms(os, "w_h", linear_params);
  os << ", self-repair-threshold=" << self_repair_threshold
     << ", self-repair-scale=" << self_repair_scale;
  if (count > 0)
    PrintActivity(os, count, self_repair_total / (count * CellDim()), value_sum,
                  deriv_sum);
  os << ", alpha=" << natural_gradient.alpha_in;
}

void GruNonlinearityComponent::InitFromConfig(ConfigLine *config, Rng *rng) {
  const int32 cell_dim = config->RequireDim("cell-dim"),
              recurrent_dim = config->GetOr("recurrent-dim", -1);
  const float stddev = config->GetOr(
      "param-stddev", 1 / std::sqrt(static_cast<float>(cell_dim)));
  linear_params = RandomMatrix(
      cell_dim, recurrent_dim < 0 ? cell_dim : recurrent_dim, stddev, rng);
  config->Get("rank-in", &natural_gradient.rank_in);
  config->Get("rank-out", &natural_gradient.rank_out);
  InitSettings(config);
}

void GruNonlinearityComponent::Check() const {
  GruComponent::Check();
  CheckRange("recurrent-dim", RecurrentDim(), 1, CellDim());
}

void GruNonlinearityComponent::Fields(FieldIo &io) {
  int32 cell_dim = CellDim(), recurrent_dim = RecurrentDim();
  LearningFields(io);
  io.Required("<CellDim>", &cell_dim);
  io.Required("<RecurrentDim>", &recurrent_dim);
  io.Required("<w_h>", &linear_params);
  CheckSize("cell-dim", cell_dim, CellDim());
  CheckSize("recurrent-dim", recurrent_dim, RecurrentDim());
  StatsFields(io);
  io.Required("<RankInOut>", &natural_gradient.rank_in,
              &natural_gradient.rank_out);
  io.Required("<UpdatePeriod>", &natural_gradient.update_period);
}

void GruNonlinearityComponent::Describe(std::ostream &os) const {
  DescribeLearning(os);
  os << ", cell-dim=" << CellDim() << ", recurrent-dim=" << RecurrentDim();
  DescribeStats(os);
  os << ", rank-in=" << natural_gradient.rank_in
     << ", rank-out=" << natural_gradient.rank_out
     << ", update-period=" << natural_gradient.update_period;
}

void OutputGruNonlinearityComponent::InitFromConfig(ConfigLine *config,
                                                    Rng *rng) {
  linear_params = RandomRow(config, config->RequireDim("cell-dim"), 0, 1, rng);
  natural_gradient.rank_in = config->GetOr("rank", 8);
  InitSettings(config);
}

void OutputGruNonlinearityComponent::Fields(FieldIo &io) {
  int32 cell_dim = CellDim();
  LearningFields(io);
  io.Required("<CellDim>", &cell_dim);
  io.RequiredRows({"<w_h>"}, &linear_params);
  CheckSize("cell-dim", cell_dim, CellDim());
  StatsFields(io);
  io.Required("<Rank>", &natural_gradient.rank_in);
  io.Required("<UpdatePeriod>", &natural_gradient.update_period);
}

void OutputGruNonlinearityComponent::Describe(std::ostream &os) const {
  DescribeLearning(os);
  os << ", cell-dim=" << CellDim();
  DescribeStats(os);
  os << ", rank=" << natural_gradient.rank_in
     << ", update-period=" << natural_gradient.update_period;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
