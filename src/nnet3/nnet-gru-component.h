// The candidate h and the new memory c of gated recurrent units, from the
// update gate z, the input's share x and the earlier memory c':
//   h = tanh(x + feedback), c = (1 - z) h + z c'.
// The output is h and then c. The two components differ in the feedback.

#pragma once

#include "nnet3/nnet-updatable-component.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class GruComponent : public UpdatableComponent {
 public:
  float self_repair_threshold = 0.2f;  // the least average slope of the tanh
  float self_repair_scale = 1e-5f;
  Vector<double> value_sum, deriv_sum;  // of the tanh
  double self_repair_total = 0;         // cells repaired, times frames
  double count = 0;

  virtual int32 CellDim() const = 0;
  int32 OutputDim() const override { return 2 * CellDim(); }
  void Check() const override;
  void Scale(float scale) override;
  void Add(float alpha, const Component &other) override;
  void ZeroStats() override;

 protected:
  // Each does what both components have after their weights.
  void InitSettings(ConfigLine *config);
  void StatsFields(FieldIo &io);
  void DescribeStats(std::ostream &os) const;
};

// Reads z, a reset gate r, x, c' and the earlier projection s, which is c'
// itself unless it is narrower. The feedback is linear_params times r s.
class GruNonlinearityComponent final
    : public ConcreteComponent<GruNonlinearityComponent, GruComponent> {
 public:
  static constexpr const char *kType = "GruNonlinearityComponent";

  int32 CellDim() const override { return linear_params.NumRows(); }
  int32 RecurrentDim() const { return linear_params.NumCols(); }
  int32 InputDim() const override {
    return 3 * CellDim() +
           RecurrentDim() * (RecurrentDim() < CellDim() ? 2 : 1);
  }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

// Reads z, x and c'. The feedback is c' scaled by the one row of linear_params.
class OutputGruNonlinearityComponent final
    : public ConcreteComponent<OutputGruNonlinearityComponent, GruComponent> {
 public:
  static constexpr const char *kType = "OutputGruNonlinearityComponent";

  OutputGruNonlinearityComponent() {
    natural_gradient.estimates = NaturalGradientSettings::kColumns;
    natural_gradient.update_period = 10;
  }

  int32 CellDim() const override { return linear_params.NumCols(); }
  int32 InputDim() const override { return 3 * CellDim(); }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
