// Components that work on each column by itself.

#pragma once

#include "nnet3/nnet-updatable-component.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Reduces the input's blocks of output_dim columns to one.
class BlockReductionComponent : public Component {
 public:
  int32 input_dim = 0;
  int32 output_dim = 0;  // divides input_dim

  int32 InputDim() const override { return input_dim; }
  int32 OutputDim() const override { return output_dim; }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 protected:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

class ElementwiseProductComponent final
    : public ConcreteComponent<ElementwiseProductComponent,
                               BlockReductionComponent> {
 public:
  static constexpr const char *kType = "ElementwiseProductComponent";
};

class SumBlockComponent final
    : public ConcreteComponent<SumBlockComponent, BlockReductionComponent> {
 public:
  static constexpr const char *kType = "SumBlockComponent";
  float scale = 1;

  void InitFromConfig(ConfigLine *config, Rng *rng) override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

// linear_params has a row of scales, one of offsets, or both in that order.
// They are repeated to fill `dim` columns.
class PerElementComponent : public UpdatableComponent {
 public:
  int32 dim = 0;

  int32 InputDim() const override { return dim; }
  int32 OutputDim() const override { return dim; }
  void Check() const override;

 protected:
  PerElementComponent() {
    natural_gradient.estimates = NaturalGradientSettings::kColumns;
  }
};

class PerElementScaleComponent final
    : public ConcreteComponent<PerElementScaleComponent, PerElementComponent> {
 public:
  static constexpr const char *kType = "PerElementScaleComponent";
  PerElementScaleComponent() { natural_gradient.enabled = false; }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

class NaturalGradientPerElementScaleComponent final
    : public ConcreteComponent<NaturalGradientPerElementScaleComponent,
                               PerElementComponent> {
 public:
  static constexpr const char *kType =
      "NaturalGradientPerElementScaleComponent";
  void InitFromConfig(ConfigLine *config, Rng *rng) override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

class PerElementOffsetComponent final
    : public ConcreteComponent<PerElementOffsetComponent, PerElementComponent> {
 public:
  static constexpr const char *kType = "PerElementOffsetComponent";
  void InitFromConfig(ConfigLine *config, Rng *rng) override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

class ScaleAndOffsetComponent final
    : public ConcreteComponent<ScaleAndOffsetComponent, PerElementComponent> {
 public:
  static constexpr const char *kType = "ScaleAndOffsetComponent";
  ScaleAndOffsetComponent() {
    natural_gradient.estimates = NaturalGradientSettings::kColumnsOfEachRow;
    natural_gradient.update_period = 1;
  }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
