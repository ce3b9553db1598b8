// From the lattices of forced alignment to chain examples, on many threads.

#pragma once

#include <string>

#include "recipe/example-dealer.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct CorpusExampleOptions {
  ChainChunkOptions chunking;
  chain::SupervisionOptions supervision;
  ExampleDealerOptions dealing;
  bool constrained = true;
  int32 num_threads = 1;
  int32 seed = 0;
  std::string held_out_file;

  void Register(OptionsItf *options);
};

struct ChainExampleModels {
  TransitionModel of_lattices;
  ContextDependency tree;
  TransitionModel of_chain;
  FlatFst normalization;
};

// Fills `dir` as ExampleDealer does. The number of threads changes nothing.
void MakeCorpusExamples(const CorpusExampleOptions &options,
                        const ChainExampleModels &models,
                        const std::string &lattice_rspecifier,
                        const std::string &feats_rspecifier,
                        const std::string &dir);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
