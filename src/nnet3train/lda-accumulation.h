// LDA statistics of a network's "output", with the examples' targets as
// classes.

#pragma once

#include <string>

#include "transform/lda-estimate.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct NnetExample;
struct NnetChainExample;

struct LdaAccumulationOptions {
  float rand_prune = 0.0f;
  bool binary = true;

  void Register(OptionsItf *options);
};

// Example is NnetExample or NnetChainExample.
template <typename Example>
void AccumulateLdaStats(const LdaAccumulationOptions &options,
                        const std::string &nnet_rxfilename,
                        const std::string &examples_rspecifier,
                        const std::string &stats_wxfilename);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
