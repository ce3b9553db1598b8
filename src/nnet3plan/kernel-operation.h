#pragma once

#include <functional>

#include "nnet3plan/operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// An operation without weights that is one kernel in each direction.
class KernelOperation : public Operation {
 public:
  using Forward = std::function<void(
      const Stream &, MatrixView<const float> input, MatrixView<float> output)>;
  using Backward = std::function<void(
      const Stream &, MatrixView<const float> input,
      MatrixView<const float> output_deriv, MatrixView<float> input_deriv)>;

  // Without an input, there is no backward kernel either.
  KernelOperation(Tensor *output, Tensor *input, Forward forward,
                  Backward backward = nullptr);

  void WriteForward(CommandList *commands) override;
  void WriteBackward(CommandList *commands) override;

 private:
  Tensor *input_;
  Forward forward_;
  Backward backward_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
