#include "nnet3/nnet-statistics-component.h"

#include "nnet3/component-support.h"
#include "nnet3/config-line.h"
#include "nnet3/field-io.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

void CheckMultiple(const char *key, int32 value, int32 least,
                   int32 input_period) {
  constexpr int32 kMostFrames = 1 << 20;
  CheckRange("input-period", input_period, 1, kMostFrames);
  CheckRange(key, value, least, kMostFrames);
  if (value % input_period != 0)
    KALDI_ERR << key << " must be a multiple of input-period.";
}

}  // namespace

void StatisticsExtractionComponent::InitFromConfig(ConfigLine *config,
                                                   Rng * /*rng*/) {
  input_dim = config->RequireDim("input-dim");
  config->Get("input-period", &input_period);
  config->Get("output-period", &output_period);
  config->Get("include-variance", &include_variance);
}

void StatisticsExtractionComponent::Check() const {
  CheckDim("input-dim", input_dim);
  CheckDim("The output's dimension", int64{2} * input_dim);
  CheckMultiple("output-period", output_period, 1, input_period);
}

void StatisticsExtractionComponent::Fields(FieldIo &io) {
  io.Required("<InputDim>", &input_dim);
  io.Required("<InputPeriod>", &input_period);
  io.Required("<OutputPeriod>", &output_period);
  io.Required("<IncludeVarinance>", &include_variance);  // as Kaldi spells it
}

void StatisticsExtractionComponent::Describe(std::ostream &os) const {
  os << ", input-dim=" << InputDim() << ", output-dim=" << OutputDim();
}

void StatisticsPoolingComponent::InitFromConfig(ConfigLine *config,
                                                Rng * /*rng*/) {
  input_dim = config->RequireDim("input-dim");
  config->Get("input-period", &input_period);
  config->Get("left-context", &left_context);
  config->Get("right-context", &right_context);
  config->Get("num-log-count-features", &num_log_count_features);
  config->Get("output-stddevs", &output_stddevs);
  config->Get("variance-floor", &variance_floor);
}

void StatisticsPoolingComponent::Check() const {
  CheckDim("input-dim less the count", input_dim - int64{1});
  CheckRange("num-log-count-features", num_log_count_features, 0, input_dim);
  CheckMultiple("left-context", left_context, 0, input_period);
  CheckMultiple("right-context", right_context, 0, input_period);
  CheckPositive("variance-floor", variance_floor);
  if (output_stddevs && input_dim % 2 == 0)
    KALDI_ERR << "output-stddevs needs a count, sums and as many squares, so "
                 "an odd input-dim.";
}

void StatisticsPoolingComponent::Fields(FieldIo &io) {
  io.Required("<InputDim>", &input_dim);
  io.Required("<InputPeriod>", &input_period);
  io.Required("<LeftContext>", &left_context);
  io.Required("<RightContext>", &right_context);
  io.Required("<NumLogCountFeatures>", &num_log_count_features);
  io.Required("<OutputStddevs>", &output_stddevs);
  io.Required("<VarianceFloor>", &variance_floor);
}

void StatisticsPoolingComponent::Describe(std::ostream &os) const {
  os << ", input-dim=" << InputDim() << ", output-dim=" << OutputDim();
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
