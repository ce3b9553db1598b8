// Running many networks over one small set of minibatches.

#pragma once

#include "nnet3train/nnet-diagnostics.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class ExampleEvaluation {
 public:
  // `chain` is null for frame-level examples; it and `stream` must outlive
  // this. Chain examples are merged to `minibatch_size`, if that is given.
  ExampleEvaluation(const Stream &stream, MatmulPrecision precision,
                    const ChainSetup *chain, const StagingOptions &staging,
                    std::string rspecifier,
                    const std::string &minibatch_size = "");

  // For each frame, over all outputs but the cross-entropy ones of chain
  // models. Minus infinity if it is not finite.
  double Objective(const NnetComputeProbOptions &options, Nnet nnet) const;
  // Replaces the statistics that batch normalisation uses in test mode.
  void RecomputeStats(Nnet *nnet) const;

 private:
  void Feed(const Nnet &nnet, const StagingOptions &staging,
            MinibatchConsumer *consumer) const;

  const Stream &stream_;
  const MatmulPrecision precision_;
  const ChainSetup *const chain_;
  const StagingOptions staging_;
  const std::string rspecifier_;
  std::vector<std::pair<std::string, AnyExample>> minibatches_;
};

struct CombineOptions {
  int32 max_objective_evaluations = 30;
  bool batchnorm_test_mode = false;
  bool dropout_test_mode = true;

  void Register(OptionsItf *options);
};

// Averages `first` and the first few networks of `others`, as many as do best,
// and gathers the average's statistics anew.
Nnet CombineNnets(const CombineOptions &options,
                  const ExampleEvaluation &evaluation, Nnet first,
                  const std::vector<std::string> &others);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
