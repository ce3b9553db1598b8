// What trainable components share, and those that are a linear map with an
// optional bias.

#pragma once

#include <utility>
#include <vector>

#include "matrix/kaldi-matrix.h"
#include "nnet3/nnet-component-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// How the gradient is preconditioned. Components whose files leave a setting
// out hold the value that Kaldi then uses.
struct NaturalGradientSettings {
  // A linear map has a Fisher estimate for its inputs and one for its outputs.
  // Weights that act on single columns have one across the columns, for all
  // their rows together or for each.
  enum Estimates { kBothSides, kColumns, kColumnsOfEachRow };

  bool enabled = true;
  Estimates estimates = kBothSides;
  int32 rank_in = 20;
  int32 rank_out = 80;
  float alpha_in = 4.0f;
  float alpha_out = 4.0f;
  int32 update_period = 4;
  float num_samples_history = 2000.0f;
  // If positive, this replaces num_samples_history: each update has weight
  // 1 / num_minibatches_history. Only convolution sets it.
  float num_minibatches_history = 0.0f;
};

class UpdatableComponent : public Component {
 public:
  float learning_rate = 0.001f;  // already includes the factor
  float learning_rate_factor = 1.0f;
  float max_change = 0.0f;  // 0 for no limit
  float l2_regularize = 0.0f;
  // The parameters accumulate a plain gradient, with no preconditioning.
  bool is_gradient = false;
  // 0 for none; negative lets the scale float.
  float orthonormal_constraint = 0.0f;
  NaturalGradientSettings natural_gradient;
  Matrix<float> linear_params;  // one row per output
  Vector<float> bias_params;    // empty if there is no bias

  void SetUnderlyingLearningRate(float rate) {
    learning_rate = rate * learning_rate_factor;
  }
  int64 NumParameters() const;
  double DotProduct(const UpdatableComponent &other) const;

  int32 InputDim() const override { return linear_params.NumCols(); }
  int32 OutputDim() const override { return linear_params.NumRows(); }
  void Check() const override;
  void Scale(float scale) override;
  void Add(float alpha, const Component &other) override;

 protected:
  void InitLearningSettings(ConfigLine *config);
  void LearningFields(FieldIo &io);
  void DescribeLearning(std::ostream &os) const;
};

class AffineComponent final
    : public ConcreteComponent<AffineComponent, UpdatableComponent> {
 public:
  static constexpr const char *kType = "AffineComponent";
  AffineComponent() { natural_gradient.enabled = false; }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

class NaturalGradientAffineComponent final
    : public ConcreteComponent<NaturalGradientAffineComponent,
                               UpdatableComponent> {
 public:
  static constexpr const char *kType = "NaturalGradientAffineComponent";
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

class LinearComponent final
    : public ConcreteComponent<LinearComponent, UpdatableComponent> {
 public:
  static constexpr const char *kType = "LinearComponent";
  void InitFromConfig(ConfigLine *config, Rng *rng) override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

// linear_params has one block of InputDim() columns for each time offset.
class TdnnComponent final
    : public ConcreteComponent<TdnnComponent, UpdatableComponent> {
 public:
  static constexpr const char *kType = "TdnnComponent";
  std::vector<int32> time_offsets = {0};  // distinct

  int32 InputDim() const override {
    return linear_params.NumCols() / static_cast<int32>(time_offsets.size());
  }
  std::vector<int32> RequiredTimeOffsets() const override {
    return time_offsets;
  }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

// Input and output columns are height * num_filters + filter. linear_params has
// a row for each output filter and a block of num_filters_in columns for each
// offset. Output height h reads input height h * height_subsample_out + offset;
// heights out of range, and times that are missing but not required, are zero.
class TimeHeightConvolutionComponent final
    : public ConcreteComponent<TimeHeightConvolutionComponent,
                               UpdatableComponent> {
 public:
  static constexpr const char *kType = "TimeHeightConvolutionComponent";
  int32 num_filters_in = 0;
  int32 num_filters_out = 0;
  int32 height_in = 0;
  int32 height_out = 0;
  int32 height_subsample_out = 1;
  std::vector<std::pair<int32, int32>> offsets;  // (time, height), sorted
  std::vector<int32> required_time_offsets;      // sorted
  float max_memory_mb = 200.0f;                  // only kept for Kaldi

  TimeHeightConvolutionComponent() {
    natural_gradient.update_period = 1;
    natural_gradient.num_minibatches_history = 4.0f;
  }
  // The distinct times in `offsets`, sorted.
  std::vector<int32> AllTimeOffsets() const override;

  int32 InputDim() const override { return height_in * num_filters_in; }
  int32 OutputDim() const override { return height_out * num_filters_out; }
  std::vector<int32> RequiredTimeOffsets() const override {
    return required_time_offsets;
  }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void InitOffsets(ConfigLine *config);
  void CheckGeometry() const;
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
