// The few operations that all components are lowered to. Each writes its own
// forward and backward commands.

#pragma once

#include <functional>
#include <vector>

#include "nnet3plan/command-list.h"
#include "nnet3plan/plan-request.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// One step of rows for each time, and the objective's derivative with respect
// to them.
struct Tensor {
  Times times;
  Buffer value, deriv;
  // Whether it depends on weights that are being trained.
  bool needs_deriv = false;
  // While backward commands are written: whether one has set all of `deriv`, so
  // that later ones must add to it.
  bool has_deriv = false;

  int32 NumSteps() const { return static_cast<int32>(times.size()); }
};

// One step of a tensor, from a column on.
struct TensorBlock {
  Tensor *tensor;
  int32 step;
  int32 first_col;
};

// Some steps of a tensor, in rising order; -1 stands for zeros.
struct Selection {
  Tensor *tensor = nullptr;
  std::vector<int32> steps;
  float scale = 1;
};

class Operation {
 public:
  explicit Operation(Tensor *output) : output_(output) {}
  virtual ~Operation() = default;

  Tensor *Output() const { return output_; }
  virtual void WriteForward(CommandList *commands) = 0;
  // Called in reverse order, and only if the output has a derivative.
  virtual void WriteBackward(CommandList *commands) = 0;
  // If so, how a row is rounded may depend on the number of rows.
  virtual bool UsesBlas() const { return false; }

 private:
  Tensor *output_;
};

// For a kernel that cannot add to what is there: `write` adds the commands that
// overwrite the buffer it is given, and the result reaches the derivative.
void AddToDeriv(CommandList *commands, Tensor *tensor,
                const std::function<void(Buffer)> &write);

// The tensor's derivative if it has that element, or else a copy of it whose
// rows are padded to an aligned stride.
Buffer DerivIn(Element element, const Tensor &tensor, CommandList *commands);

// Zeroes the steps of the derivative that are not marked.
void ZeroDerivExcept(CommandList *commands, const Tensor &tensor,
                     const std::vector<bool> &spared);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
