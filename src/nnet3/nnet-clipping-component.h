// Components that limit the derivative which passes back through a recurrence.

#pragma once

#include "nnet3/nnet-component-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class ClippingComponent : public Component {
 public:
  int32 dim = 0;
  float clipping_threshold = 0;
  double count = 0, num_clipped = 0;  // rows of derivatives

  int32 InputDim() const override { return dim; }
  int32 OutputDim() const override { return dim; }
  void Check() const override;
  void Scale(float scale) override;
  void Add(float alpha, const Component &other) override;
  void ZeroStats() override { Scale(0); }

 protected:
  void DescribeClipping(std::ostream &os) const;
};

// Scales its input. It clips the norm of each row of the derivative, unless the
// threshold is 0.
class BackpropTruncationComponent final
    : public ConcreteComponent<BackpropTruncationComponent, ClippingComponent> {
 public:
  static constexpr const char *kType = "BackpropTruncationComponent";

  float scale = 1;
  // Once in every `zeroing_interval` frames, a row with a larger norm is
  // dropped; 0 for never.
  float zeroing_threshold = 15;
  int32 zeroing_interval = 20;
  int32 recurrence_interval = 1;
  double num_zeroing_boundaries = 0, num_zeroed = 0;

  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;
  void Scale(float factor) override;
  void Add(float alpha, const Component &other) override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

// Clips each element of the derivative, or the norm of each row. A threshold of
// 0 lets nothing pass.
class ClipGradientComponent final
    : public ConcreteComponent<ClipGradientComponent, ClippingComponent> {
 public:
  static constexpr const char *kType = "ClipGradientComponent";

  bool norm_based_clipping = false;
  // While a larger proportion of rows is clipped, the derivative also pulls the
  // input to within the target's distance from zero.
  float self_repair_threshold = 1;
  float self_repair_target = 0;
  float self_repair_scale = 0;
  double num_backpropped = 0, num_self_repaired = 0;  // calls

  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;
  void ZeroStats() override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
