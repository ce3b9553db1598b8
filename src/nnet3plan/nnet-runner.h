// Runs a network forward and backward on one stream. Each shape of minibatch is
// planned once and, on the GPU, replayed as a graph. Nothing here waits for the
// device.

#pragma once

#include <memory>

#include "cudamatrix/blas.h"
#include "nnet3plan/plan-request.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class DeviceNnet;
class Nnet;

struct NnetRunnerOptions {
  MatmulPrecision precision = MatmulPrecision::kFloat32;
  bool trains = false;  // whether Backward() may be called
  // Forward() adds to the statistics of activations and batch normalisation.
  bool stores_stats = false;
};

class NnetRunner {
 public:
  // `nnet` must outlive this, with its structure and settings unchanged.
  NnetRunner(const Stream &stream, const Nnet &nnet,
             const NnetRunnerOptions &options);
  // With numbers that are already on the device. Runners that neither train nor
  // store statistics may share them.
  NnetRunner(const Stream &stream, const Nnet &nnet,
             std::shared_ptr<DeviceNnet> numbers,
             const NnetRunnerOptions &options);
  ~NnetRunner();

  DeviceNnet &OnDevice() const;
  // The first is on the runner's stream. The others are idle between passes.
  const std::vector<Blas *> &Branches() const;

  // Chooses the plan that the calls below refer to. Throws if the request's
  // inputs do not suffice.
  void Prepare(const PlanRequest &request);
  // Whether a sequence's outputs are the same to the bit for any number of
  // sequences.
  bool RoundsAlikeInAnyBatch() const;
  // One for each port of the request. Fill the inputs before each Forward(),
  // and the derivatives between it and Backward().
  MatrixView<float> Input(size_t port) const;
  MatrixView<const float> Output(size_t port) const;
  MatrixView<float> OutputDeriv(size_t port) const;

  // Dropout, SpecAugment and self-repair follow from the seed.
  void SetSeed(uint64 seed);
  void Forward();
  // Adds each component's learning rate times its preconditioned gradient to
  // its change. Frozen preconditioners do not learn from this minibatch.
  void Backward(bool freeze_preconditioners = false);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
