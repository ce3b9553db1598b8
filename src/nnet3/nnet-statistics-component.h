// Means and deviations over many frames, as in x-vector networks, in two steps.

#pragma once

#include "nnet3/nnet-component-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Sums each stretch of `output_period` frames: their number, their values and
// optionally their squares.
class StatisticsExtractionComponent final
    : public ConcreteComponent<StatisticsExtractionComponent> {
 public:
  static constexpr const char *kType = "StatisticsExtractionComponent";

  int32 input_dim = 0;
  int32 input_period = 1;
  int32 output_period = 1;
  bool include_variance = true;

  int32 InputDim() const override { return input_dim; }
  int32 OutputDim() const override {
    return 1 + input_dim * (include_variance ? 2 : 1);
  }
  std::optional<TimeWindow> PooledTimes() const override {
    return TimeWindow{0, output_period - input_period, input_period,
                      output_period};
  }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

// Adds those sums over a window, and gives copies of the log of the count, the
// means and optionally the deviations.
class StatisticsPoolingComponent final
    : public ConcreteComponent<StatisticsPoolingComponent> {
 public:
  static constexpr const char *kType = "StatisticsPoolingComponent";

  int32 input_dim = 0;
  int32 input_period = 1;
  int32 left_context = 0;
  int32 right_context = 0;
  int32 num_log_count_features = 0;
  bool output_stddevs = false;
  float variance_floor = 1e-10f;

  int32 InputDim() const override { return input_dim; }
  int32 OutputDim() const override {
    return input_dim - 1 + num_log_count_features;
  }
  std::optional<TimeWindow> PooledTimes() const override {
    return TimeWindow{-left_context, right_context, input_period, input_period};
  }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
