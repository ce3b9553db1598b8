// The stages of cudamatrix/half-layer.h, for plans without a backward pass. As
// with an ActivationOperation, later components join it while they come in the
// order of the stages.

#pragma once

#include "nnet3plan/activation-operation.h"
#include "nnet3plan/device-nnet.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Its blocks are of halves in whole packs, or have no tensor and stand for
// zeros.
class HalfLayerOperation final : public Operation {
 public:
  // `terms` has equally many for each step of the output, and those share out
  // the weights' columns.
  HalfLayerOperation(Tensor *output, std::vector<TensorBlock> terms,
                     const DeviceComponent &component);

  bool Accepts(ActivationOperation::Stage stage) const {
    return stage > last_stage_;
  }
  void AddRectifier();
  // A row of scales and a row of offsets.
  void AddColumnMap(MatrixView<const float> map);
  // A block for each step.
  void AddBypass(std::vector<TensorBlock> blocks, float scale);

  void WriteForward(CommandList *commands) override;
  void WriteBackward(CommandList *commands) override;

 private:
  std::vector<TensorBlock> terms_, bypass_;
  ActivationOperation::Stage last_stage_ = ActivationOperation::kNone;
  HalfLayer layer_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
