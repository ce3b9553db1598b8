// Changes to an existing network, as nnet3-copy and nnet3-am-copy make them.
// docs/nnet3-models.md lists the directives.

#pragma once

#include <iosfwd>
#include <string>

#include "nnet3/nnet-nnet.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Carries out one directive from each line. Errors quote the line.
void ReadEditConfig(std::istream &edits, Nnet *nnet);

// Nnet::ReadConfig() from an extended filename, which errors then name.
void ReadNnetConfig(const std::string &rxfilename, uint64 seed, Nnet *nnet);

// The flags that the two programs share. Kaldi's versions of them scale at
// different points, so each step is a call of its own.
struct NnetEditOptions {
  std::string nnet_config;
  float learning_rate = -1.0f;
  std::string edits_config;
  std::string edits;
  float scale = 1.0f;
  bool prepare_for_test = false;

  void Register(OptionsItf *options);

  void ApplyConfigAndLearningRate(Nnet *nnet) const;
  void ApplyEdits(Nnet *nnet) const;
  void ApplyScale(Nnet *nnet) const;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
