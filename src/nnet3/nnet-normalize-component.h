// Components that normalise each frame, or each dimension over a minibatch.

#pragma once

#include "matrix/kaldi-vector.h"
#include "nnet3/nnet-component-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Scales each block of each frame to a root mean square of target_rms.
class NormalizeComponent final : public ConcreteComponent<NormalizeComponent> {
 public:
  static constexpr const char *kType = "NormalizeComponent";
  int32 input_dim = 0;
  int32 block_dim = 0;  // divides input_dim
  float target_rms = 1.0f;
  // Follows each block with the log of its original root mean square.
  bool add_log_stddev = false;

  int32 InputDim() const override { return input_dim; }
  int32 OutputDim() const override {
    return input_dim + (add_log_stddev ? input_dim / block_dim : 0);
  }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

// y = (x - mean) * target_rms / sqrt(variance + epsilon), with each block of a
// frame counted as a frame of its own.
class BatchNormComponent final : public ConcreteComponent<BatchNormComponent> {
 public:
  static constexpr const char *kType = "BatchNormComponent";
  int32 dim = 0;
  int32 block_dim = 0;  // divides dim
  float epsilon = 0.001f;
  float target_rms = 1.0f;
  // Use the statistics below, and keep them, instead of the minibatch's.
  bool test_mode = false;
  double count = 0.0;
  Vector<double> stats_sum;    // block_dim elements
  Vector<double> stats_sumsq;  // block_dim elements

  // Test mode as y = x * scale + offset, with block_dim elements each. Without
  // statistics it warns, and takes mean 0 and variance 1.
  struct Transform {
    Vector<float> scale;
    Vector<float> offset;
  };
  Transform TestModeTransform() const;

  int32 InputDim() const override { return dim; }
  int32 OutputDim() const override { return dim; }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;
  void Scale(float scale) override;
  void Add(float alpha, const Component &other) override;
  // Does nothing in test mode, where the statistics are parameters.
  void ZeroStats() override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
