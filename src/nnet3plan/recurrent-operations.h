// The operations of LSTM layers, and how a recurrence gets its gradients.

#pragma once

#include <memory>

#include "cudamatrix/lstm.h"
#include "nnet3plan/linear-map.h"
#include "nnet3plan/operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class LstmOperation final : public Operation {
 public:
  // The map's weights are the peepholes.
  LstmOperation(Tensor *output, Tensor *input, const LinearMap &map,
                const LstmCells &cells);

  void WriteForward(CommandList *commands) override;
  void WriteBackward(CommandList *commands) override;

 private:
  void WriteGradient(CommandList *commands) const;

  Tensor *input_;
  LinearMap map_;
  LstmCells cells_;
};

// A recurrence applies a component a few steps at a time, but natural gradient
// needs all the steps at once. This comes before them, and so after them in the
// backward pass: it gathers their inputs and their outputs' derivatives, and
// has one operation over all the times take the gradient. Its own output only
// names those times.
class JointGradient final : public Operation {
 public:
  explicit JointGradient(Tensor *output);

  // `whole` reads `input`, which needs no derivative.
  void SetWhole(std::unique_ptr<Operation> whole, Tensor *input);
  bool HasWhole() const { return whole_ != nullptr; }
  void AddPart(const Tensor *input, const Tensor *output) {
    parts_.emplace_back(input, output);
  }

  void WriteForward(CommandList * /*commands*/) override {}
  void WriteBackward(CommandList *commands) override;

 private:
  std::unique_ptr<Operation> whole_;
  Tensor *input_ = nullptr;
  std::vector<std::pair<const Tensor *, const Tensor *>> parts_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
