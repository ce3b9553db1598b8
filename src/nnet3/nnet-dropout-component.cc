#include "nnet3/nnet-dropout-component.h"

#include "nnet3/component-support.h"
#include "nnet3/config-line.h"
#include "nnet3/field-io.h"
#include "nnet3/nnet-descriptor.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void DropoutComponent::InitFromConfig(ConfigLine *config, Rng * /*rng*/) {
  dim = config->RequireDim("dim");
  dropout_proportion = config->Require<float>("dropout-proportion");
  config->Get("dropout-per-frame", &dropout_per_frame);
  config->Get("test-mode", &test_mode);
}

void DropoutComponent::Check() const {
  CheckDim("dim", dim);
  CheckRange("dropout-proportion", dropout_proportion, 0.0, 1.0);
}

void DropoutComponent::Fields(FieldIo &io) {
  io.Required("<Dim>", &dim);
  io.Required("<DropoutProportion>", &dropout_proportion);
  io.Added("<DropoutPerFrame>", &dropout_per_frame);
  io.Added("<TestMode>", &test_mode);
}

void DropoutComponent::Describe(std::ostream &os) const {
  os << ", dim=" << dim << ", dropout-proportion=" << dropout_proportion
     << ", dropout-per-frame=" << dropout_per_frame;
}

void GeneralDropoutComponent::InitFromConfig(ConfigLine *config,
                                             Rng * /*rng*/) {
  dim = config->RequireDim("dim");
  block_dim = config->GetOr("block-dim", dim);
  config->Get("time-period", &time_period);
  config->Get("dropout-proportion", &dropout_proportion);
  config->Get("continuous", &continuous);
  config->Get("specaugment-max-proportion", &specaugment_max_proportion);
  config->Get("specaugment-max-regions", &specaugment_max_regions);
  config->Get("test-mode", &test_mode);
}

void GeneralDropoutComponent::Check() const {
  CheckBlockDim(dim, block_dim);
  CheckRange("time-period", time_period, 0, kMaxTimeOffset);
  CheckRange("dropout-proportion", dropout_proportion, 0.0, 1.0);
  CheckRange("specaugment-max-proportion", specaugment_max_proportion, 0.0,
             1.0);
  CheckDim("specaugment-max-regions", specaugment_max_regions);
  if (continuous && specaugment_max_proportion != 0.0f)
    KALDI_ERR << "Use either continuous=true or specaugment-max-proportion.";
}

void GeneralDropoutComponent::Fields(FieldIo &io) {
  io.Required("<Dim>", &dim);
  io.Required("<BlockDim>", &block_dim);
  io.Required("<TimePeriod>", &time_period);
  io.Required("<DropoutProportion>", &dropout_proportion);
  io.Optional("<SpecAugmentMaxProportion>", &specaugment_max_proportion, 0.0f);
  if (specaugment_max_proportion != 0.0f)
    io.Optional("<SpecAugmentMaxRegions>", &specaugment_max_regions, 1);
  io.Flag("<TestMode>", &test_mode);
  io.Flag("<Continuous>", &continuous);
}

void GeneralDropoutComponent::Describe(std::ostream &os) const {
  os << ", dim=" << dim << ", block-dim=" << block_dim
     << ", dropout-proportion=" << dropout_proportion;
  if (continuous) os << ", continuous=true";
  if (specaugment_max_proportion != 0.0f)
    os << ", specaugment-max-proportion=" << specaugment_max_proportion
       << ", specaugment-max-regions=" << specaugment_max_regions;
  if (time_period > 0) os << ", time-period=" << time_period;
}

void SpecAugmentTimeMaskComponent::InitFromConfig(ConfigLine *config,
                                                  Rng * /*rng*/) {
  dim = config->RequireDim("dim");
  config->Get("zeroed-proportion", &zeroed_proportion);
  config->Get("time-mask-max-frames", &time_mask_max_frames);
}

void SpecAugmentTimeMaskComponent::Check() const {
  CheckDim("dim", dim);
  CheckRange("zeroed-proportion", zeroed_proportion, 0.0, 1.0);
  CheckRange("time-mask-max-frames", time_mask_max_frames, 1, kMaxTimeOffset);
}

void SpecAugmentTimeMaskComponent::Fields(FieldIo &io) {
  io.Required("<Dim>", &dim);
  io.Required("<ZeroedProportion>", &zeroed_proportion);
  io.Required("<TimeMaskMaxFrames>", &time_mask_max_frames);
  io.Flag("<TestMode>", &test_mode);
}

void SpecAugmentTimeMaskComponent::Describe(std::ostream &os) const {
  os << ", dim=" << dim << ", zeroed-proportion=" << zeroed_proportion
     << ", time-mask-max-frames=" << time_mask_max_frames;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
