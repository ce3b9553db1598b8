// Activation functions.

#pragma once

#include "matrix/kaldi-vector.h"
#include "nnet3/nnet-component-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class NonlinearComponent : public Component {
 public:
  // A threshold with this value takes the default of its activation function.
  static constexpr float kUnsetThreshold = -1000.0f;

  int32 dim = 0;
  // Divides dim. Self-repair pools its statistics over blocks of this size.
  int32 block_dim = 0;
  float self_repair_lower_threshold = kUnsetThreshold;
  float self_repair_upper_threshold = kUnsetThreshold;
  float self_repair_scale = 0.0f;

  // Each vector has `dim` elements, or none if nothing was gathered yet.
  double count = 0.0;        // frames in the next two
  Vector<double> value_sum;  // outputs
  Vector<double> deriv_sum;  // slopes of the function
  double oderiv_count = 0.0;
  Vector<double> oderiv_sumsq;  // squared derivatives at the output
  double num_dims_self_repaired = 0.0;
  double num_dims_processed = 0.0;

  int32 InputDim() const override { return dim; }
  int32 OutputDim() const override { return dim; }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;
  void Scale(float scale) override;
  void Add(float alpha, const Component &other) override;
  void ZeroStats() override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

class RectifiedLinearComponent final
    : public ConcreteComponent<RectifiedLinearComponent, NonlinearComponent> {
 public:
  static constexpr const char *kType = "RectifiedLinearComponent";
};

class SigmoidComponent final
    : public ConcreteComponent<SigmoidComponent, NonlinearComponent> {
 public:
  static constexpr const char *kType = "SigmoidComponent";
};

class TanhComponent final
    : public ConcreteComponent<TanhComponent, NonlinearComponent> {
 public:
  static constexpr const char *kType = "TanhComponent";
};

class SoftmaxComponent final
    : public ConcreteComponent<SoftmaxComponent, NonlinearComponent> {
 public:
  static constexpr const char *kType = "SoftmaxComponent";
};

class LogSoftmaxComponent final
    : public ConcreteComponent<LogSoftmaxComponent, NonlinearComponent> {
 public:
  static constexpr const char *kType = "LogSoftmaxComponent";
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
