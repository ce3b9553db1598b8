// Components that training leaves as they are.

#pragma once

#include <vector>

#include "matrix/kaldi-matrix.h"
#include "nnet3/nnet-component-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class FixedAffineComponent final
    : public ConcreteComponent<FixedAffineComponent> {
 public:
  static constexpr const char *kType = "FixedAffineComponent";
  Matrix<float> linear_params;  // one row per output
  Vector<float> bias_params;

  int32 InputDim() const override { return linear_params.NumCols(); }
  int32 OutputDim() const override { return linear_params.NumRows(); }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

class FixedScaleComponent final
    : public ConcreteComponent<FixedScaleComponent> {
 public:
  static constexpr const char *kType = "FixedScaleComponent";
  Vector<float> scales;

  int32 InputDim() const override { return scales.Dim(); }
  int32 OutputDim() const override { return scales.Dim(); }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

class FixedBiasComponent final : public ConcreteComponent<FixedBiasComponent> {
 public:
  static constexpr const char *kType = "FixedBiasComponent";
  Vector<float> bias;

  int32 InputDim() const override { return bias.Dim(); }
  int32 OutputDim() const override { return bias.Dim(); }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

class NoOpComponent final : public ConcreteComponent<NoOpComponent> {
 public:
  static constexpr const char *kType = "NoOpComponent";
  int32 dim = 0;
  float backprop_scale = 1.0f;  // multiplies the derivative

  int32 InputDim() const override { return dim; }
  int32 OutputDim() const override { return dim; }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

class PermuteComponent final : public ConcreteComponent<PermuteComponent> {
 public:
  static constexpr const char *kType = "PermuteComponent";
  std::vector<int32> column_map;  // output i is input column_map[i]

  int32 InputDim() const override {
    return static_cast<int32>(column_map.size());
  }
  int32 OutputDim() const override { return InputDim(); }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
