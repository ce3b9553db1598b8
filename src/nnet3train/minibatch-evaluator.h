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

// A T for each denominator graph of a ChainSetup.
template <typename T>
class ByChainOutput {
 public:
  // Makes each as T(stream, settings, graph).
  template <typename Settings>
  void Fill(const Stream &stream, const Settings &settings,
            const ChainSetup &chain) {
    if (chain.graphs_by_output.empty())
      members_.try_emplace("", stream, settings, chain.graph);
    for (const auto &[output, graph] : chain.graphs_by_output)
      members_.try_emplace(output, stream, settings, graph);
  }
  T &For(const std::string &output) {
    const auto found = members_.find(members_.count("") > 0 ? "" : output);
    if (found == members_.end())
      KALDI_ERR << "There is no denominator graph for " << output
                << "; add its language's to the folder.";
    return found->second;
  }

 private:
  std::map<std::string, T> members_;  // under "" if one serves all
};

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
  ByChainOutput<chain::ChainObjective> chain_objectives_;
  DeviceBuffer<chain::ChainStats> chain_stats_;
  DeviceBuffer<int32> row_starts_;
  DeviceBuffer<TargetElement> elements_;
  DeviceBuffer<FrameScore> frame_scores_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
