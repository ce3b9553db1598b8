#pragma once

#include "matrix/kaldi-matrix.h"
#include "nnet3/nnet-component-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Self-attention over a window of frames. For each head the input has a key, a
// value, a query and a bias for each place in the window. The weights are the
// softmax of key_scale * query . key + bias. For each head the output has the
// weighted sum of the values and, with output_context, the weights. A frame
// that is missing but not required has a key and a value of zero.
class RestrictedAttentionComponent final
    : public ConcreteComponent<RestrictedAttentionComponent> {
 public:
  static constexpr const char *kType = "RestrictedAttentionComponent";

  int32 num_heads = 1;
  int32 key_dim = 0, value_dim = 0;
  int32 num_left_inputs = 0, num_right_inputs = 0;
  int32 num_left_inputs_required = 0, num_right_inputs_required = 0;
  int32 time_stride = 1;
  bool output_context = true;
  float key_scale = 1;

  // Sums over `stats_count` frames, by head; empty if none were gathered yet.
  double stats_count = 0;
  Vector<double> entropy_stats;
  Matrix<double> posterior_stats;  // of the weights

  int32 WindowSize() const { return num_left_inputs + 1 + num_right_inputs; }
  int32 InputDim() const override {
    return num_heads * (2 * key_dim + value_dim + WindowSize());
  }
  int32 OutputDim() const override {
    return num_heads * (value_dim + (output_context ? WindowSize() : 0));
  }
  std::vector<int32> RequiredTimeOffsets() const override {
    return Offsets(num_left_inputs_required, num_right_inputs_required);
  }
  std::vector<int32> AllTimeOffsets() const override {
    return Offsets(num_left_inputs, num_right_inputs);
  }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;
  void Scale(float scale) override;
  void Add(float alpha, const Component &other) override;
  void ZeroStats() override { Scale(0); }

 private:
  std::vector<int32> Offsets(int32 left, int32 right) const;
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
