#pragma once

#include "nnet3plan/device-nnet.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// One use of a preconditioner in a plan. The runner sets its phase before each
// backward pass.
struct PreconditionerUse {
  GradientPreconditioner *preconditioner;
  GradientPreconditioner::Phase phase = {};
  // A component that several nodes share learns after each; the others learn
  // together once the pass is over.
  bool learns_at_once = false;
};

// A component's weights, as one node applies them.
struct LinearMap {
  int32 component;
  MatrixView<float> weights;
  MatrixView<float> change = {};  // empty if the weights are not trained
  float learning_rate = 0;
  const PreconditionerUse *use = nullptr;  // null for the plain gradient
  const PreconditionerUse *second_row_use = nullptr;
  MatrixView<Bfloat> rounded_weights = {};

  AnyMatrix WeightsIn(Element element) const {
    return element == Element::kFloat ? AnyMatrix(weights) : rounded_weights;
  }

  // `gradient`, declared as wide as the weights.
  MatrixView<float> Trimmed(MatrixView<float> gradient) const {
    return gradient.ColRange(0, weights.cols);
  }
  void AddPreconditioned(Blas *blas, const Samples &inputs,
                         const Samples &output_derivs,
                         MatrixView<float> gradient, float *scratch) const {
    AddPadded(blas, inputs, output_derivs, Trimmed(gradient), scratch);
  }
  // The same, but faster if zeros fill the gradient up to the weights' stride.
  void AddPadded(Blas *blas, const Samples &inputs,
                 const Samples &output_derivs, MatrixView<float> gradient,
                 float *scratch) const {
    use->preconditioner->AddPreconditioned(
        blas, use->phase, inputs, output_derivs, gradient, scratch,
        learning_rate, change.ColRange(0, gradient.cols));
    if (use->phase.learns && use->learns_at_once)
      use->preconditioner->Learn(blas->GetStream());
  }
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
