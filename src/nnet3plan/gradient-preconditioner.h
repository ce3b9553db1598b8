// Natural gradient for one component: a Fisher estimate for each side of its
// gradient, and the schedule on which they learn.

#pragma once

#include <memory>
#include <vector>

#include "cudamatrix/natural-gradient.h"
#include "nnet3/nnet-updatable-component.h"
#include "nnet3plan/samples.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class GradientPreconditioner {
 public:
  // What one use does besides preconditioning.
  struct Phase {
    bool initializes = false;
    bool learns = false;

    bool operator==(const Phase &other) const {
      return initializes == other.initializes && learns == other.learns;
    }
  };

  // The gradient is `output_dim` by `input_dim`, bias included.
  GradientPreconditioner(const Stream &stream, int32 output_dim,
                         int32 input_dim,
                         const NaturalGradientSettings &settings);

  // Counts one use. A frozen one does not learn.
  Phase NextPhase(bool frozen);

  // With the padding of its basis.
  int32 InputRank() const { return input_ ? AlignedStride(input_->Rank()) : 0; }
  int64 ScratchFloats(int32 input_samples, int32 output_samples) const;

  // Preconditions `gradient` in place, and adds `scale` times the result to
  // `change`. Both may include columns of zeros up to an aligned stride,
  // which is faster. The samples may be the gradient itself. In a phase that
  // learns, follow this with Learn() or a FisherUpdate of Estimates().
  void AddPreconditioned(Blas *blas, Phase phase, const Samples &inputs,
                         const Samples &output_derivs,
                         MatrixView<float> gradient, float *scratch,
                         float scale, MatrixView<float> change) const;
  void Learn(const Stream &stream) const;
  std::vector<FisherEstimate> Estimates() const;

 private:
  int32 output_dim_, input_dim_, update_period_;
  int64 uses_ = 0;
  // Null for a side of rank 0, or of one dimension, where there is nothing to
  // balance.
  std::unique_ptr<Preconditioner> input_, output_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
