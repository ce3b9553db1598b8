// The components that LSTM layers have besides affine ones.

#pragma once

#include "nnet3/nnet-updatable-component.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// The gates and the memory of LSTM cells. It reads the four gate inputs, the
// earlier memory and, with dropout, a scale for each of three gates; it gives
// the new memory and the output. linear_params has a row of peephole weights
// for the input, the forget and the output gate.
class LstmNonlinearityComponent final
    : public ConcreteComponent<LstmNonlinearityComponent, UpdatableComponent> {
 public:
  static constexpr const char *kType = "LstmNonlinearityComponent";
  // The input gate, the forget gate, the cell's input, the output gate and the
  // memory.
  static constexpr int32 kNumFunctions = 5;

  bool use_dropout = false;
  // For each function the least average slope, then for each the scale of its
  // repair.
  Vector<float> self_repair_config;
  Matrix<double> value_sum, deriv_sum;  // a row for each function
  Vector<double> self_repair_total;     // cells repaired, times frames
  double count = 0;

  LstmNonlinearityComponent();

  int32 CellDim() const { return linear_params.NumCols(); }
  int32 InputDim() const override {
    return 5 * CellDim() + (use_dropout ? 3 : 0);
  }
  int32 OutputDim() const override { return 2 * CellDim(); }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;
  void Scale(float scale) override;
  void Add(float alpha, const Component &other) override;
  void ZeroStats() override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

// Random scales for each frame. Its node names an input, which is never read.
class DropoutMaskComponent final
    : public ConcreteComponent<DropoutMaskComponent> {
 public:
  static constexpr const char *kType = "DropoutMaskComponent";

  int32 output_dim = 0;
  float dropout_proportion = 0.5f;
  bool continuous = false;
  bool test_mode = false;

  int32 InputDim() const override { return -1; }
  int32 OutputDim() const override { return output_dim; }
  std::vector<int32> RequiredTimeOffsets() const override { return {}; }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
