// What the training and diagnostic programs share: flags, and a start that
// opens the device, the model and the examples at the same time.

#pragma once

#include <optional>
#include <string>

#include "cudamatrix/gpu-startup.h"
#include "nnet3train/example-evaluation.h"
#include "nnet3train/nnet-diagnostics.h"
#include "nnet3train/nnet-training.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class ExampleJob {
 public:
  // Registers the flags that depend on the kind of example alone.
  ExampleJob(ExampleKind kind, OptionsItf *options, GpuProgram *gpu);
  ExampleJob(const ExampleJob &) = delete;
  ExampleJob &operator=(const ExampleJob &) = delete;

  struct Files {
    std::string nnet;
    std::string examples;
    std::string den_fst = {};  // for chain examples
    bool by_language = false;  // chain2: `den_fst` is a folder
  };
  // Both log their totals.
  Nnet Train(const NnetTrainerOptions &options, bool apply_deriv_weights,
             const Files &files);
  void ComputeProb(const NnetComputeProbOptions &options, const Files &files);

  // Prints the GPU memory that Train() would need, without using a GPU.
  void ReportMemory(const NnetTrainerOptions &options, const Files &files);

  // Averages the first few of `files.nnet` and `others`, as many as do best on
  // the examples, and gathers the average's statistics anew.
  Nnet Combine(const CombineOptions &options, const Files &files,
               const std::vector<std::string> &others);

 private:
  void Read(const Files &files);
  ComputeDevice Start(const Files &files);
  const ChainSetup *Chain() const { return chain_ ? &*chain_ : nullptr; }

  const ExampleKind kind_;
  GpuProgram *const gpu_;
  int32 num_threads_ = 1;
  StagingOptions staging_;
  chain::ChainTrainingOptions chain_options_;
  Nnet nnet_;
  std::optional<ChainSetup> chain_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
