// Runs a network on staged minibatches and computes their objectives.

#pragma once

#include <memory>

#include <map>

#include "chain/chain-den-graph.h"
#include "nnet3plan/nnet-runner.h"
#include "nnet3train/minibatch.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// What chain examples are scored with.
struct ChainSetup {
  chain::ChainTrainingOptions options;
  chain::DenominatorGraph graph;
  // If not empty, these are used instead.
  std::map<std::string, chain::DenominatorGraph> graphs_by_output = {};
};

// For chain2: each output "output-L" has the graph L.den.fst in `folder`, if
// that exists.
ChainSetup ReadChainSetupByLanguage(const chain::ChainTrainingOptions &options,
                                    const std::string &folder, const Nnet &nnet,
                                    const std::string &nnet_name);

// Sizes the graph for the network's chain output. Errors name both files.
ChainSetup ReadChainSetup(const chain::ChainTrainingOptions &options,
                          const std::string &den_fst_rxfilename,
                          const Nnet &nnet, const std::string &nnet_name);

class MinibatchEvaluator {
 public:
  // `chain` may be null if there will be no chain examples.
  MinibatchEvaluator(const Stream &stream, const Nnet &nnet,
                     const NnetRunnerOptions &options, const ChainSetup *chain);

  NnetRunner &Runner() { return runner_; }

  // Takes the memory that Forward() needs, apart from the chain objective's.
  void Prepare(const Minibatch &minibatch);
  // Queues the forward pass, the objectives and the download of their scores.
  // When training, it leaves the derivatives for Runner().Backward().
  void Forward(Minibatch *minibatch, int pass);

 private:
  void Score(const ChainTarget &target, int pass);
  void Score(const FrameTarget &target, int pass);

  const Stream &stream_;
  NnetRunner runner_;
  // By output, or under "" if one serves all.
  std::map<std::string, chain::ChainObjective> chain_objectives_;
  DeviceBuffer<chain::ChainStats> chain_stats_;
  DeviceBuffer<int32> row_starts_;
  DeviceBuffer<TargetElement> elements_;
  DeviceBuffer<FrameScore> frame_scores_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
