// The stages of cudamatrix/activation.h. Successive components join one
// operation for as long as they come in the order of the stages.

#pragma once

#include <optional>

#include "cudamatrix/activation.h"
#include "cudamatrix/random-mask.h"
#include "nnet3plan/operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class ActivationOperation final : public Operation {
 public:
  enum Stage { kNone, kFunction, kColumnMap, kMask, kBypass };

  ActivationOperation(Tensor *output, Tensor *input);

  bool Accepts(Stage stage) const { return stage > last_stage_; }
  // The caller fills in the fields of a stage that refer to no buffer.
  Activation *AddStage(Stage stage);
  // `steps` gives the mask's step for each of the input's.
  void AddMask(const RandomMask &mask, const uint64 *seed,
               std::vector<int32> steps);
  void AddBypass(Selection bypass);

  void WriteForward(CommandList *commands) override;
  void WriteBackward(CommandList *commands) override;

 private:
  // An Activation whose matrices are still buffers.
  struct Pending {
    Activation activation;
    Buffer input, mask, memo;
    Table mask_steps, bypass_steps;

    Activation Resolve(const CommandContext &c) const;
  };

  Tensor *input_;
  Stage last_stage_ = kNone;
  Pending pending_;
  RandomMask mask_;
  const uint64 *seed_ = nullptr;
  std::vector<int32> mask_steps_;
  Selection bypass_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
