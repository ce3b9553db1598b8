// Components that multiply their input by a random mask during training.

#pragma once

#include "nnet3/nnet-component-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class RandomComponent : public Component {
 public:
  int32 dim = 0;
  bool test_mode = false;

  int32 InputDim() const override { return dim; }
  int32 OutputDim() const override { return dim; }
};

// Zeroes elements, or whole frames, and does not rescale the rest.
class DropoutComponent final
    : public ConcreteComponent<DropoutComponent, RandomComponent> {
 public:
  static constexpr const char *kType = "DropoutComponent";
  float dropout_proportion = 0.0f;
  bool dropout_per_frame = false;

  // What test mode multiplies by: the expected value of the mask.
  float TestModeScale() const { return 1.0f - dropout_proportion; }
  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

// One mask of block_dim elements for each sequence.
class GeneralDropoutComponent final
    : public ConcreteComponent<GeneralDropoutComponent, RandomComponent> {
 public:
  static constexpr const char *kType = "GeneralDropoutComponent";
  int32 block_dim = 0;    // divides dim
  int32 time_period = 0;  // if positive, a new mask every so many frames
  float dropout_proportion = 0.5f;
  // With proportion p, the mask is uniform in 1 +- 2p instead of being 0 or
  // 1 / (1 - p).
  bool continuous = false;
  // If not 0, the mask instead zeroes bands that cover up to this proportion.
  float specaugment_max_proportion = 0.0f;
  int32 specaugment_max_regions = 1;

  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

// Zeroes runs of frames.
class SpecAugmentTimeMaskComponent final
    : public ConcreteComponent<SpecAugmentTimeMaskComponent, RandomComponent> {
 public:
  static constexpr const char *kType = "SpecAugmentTimeMaskComponent";
  float zeroed_proportion = 0.25f;
  int32 time_mask_max_frames = 10;

  void InitFromConfig(ConfigLine *config, Rng *rng) override;
  void Check() const override;

 private:
  void Fields(FieldIo &io) override;
  void Describe(std::ostream &os) const override;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
