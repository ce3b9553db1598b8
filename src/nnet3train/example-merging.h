// Joining examples into minibatches.

#pragma once

#include <string>
#include <vector>

#include <functional>

#include "nnet3train/nnet-chain-example.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Example i becomes sequence n = i. The examples must have the same names,
// indexes and dimensions, and one sequence each.
NnetExample MergeExamples(Span<const NnetExample> examples, bool compress);
NnetChainExample MergeExamples(Span<const NnetChainExample> examples,
                               bool compress);

struct ExampleMergingOptions {
  std::string minibatch_size = "256";
  bool compress = false;
  bool multilingual = false;

  void Register(OptionsItf *options);
};

// The value of "lang" in a key such as "utt-0?lang=fr&x=1"; empty if none.
std::string LanguageOfKey(const std::string &key);

using ChainExampleSink =
    std::function<void(const std::string &key, NnetChainExample minibatch)>;

// As MergeExampleTable(), from and to memory, and without the log.
void MergeExampleList(const ExampleMergingOptions &options,
                      std::vector<NnetChainExample> examples,
                      const ChainExampleSink &sink);

// Gathers examples of like shape and writes each group when it is full; at the
// end, in such smaller sizes as the rule allows. Logs what was merged and
// discarded, and returns the number of minibatches. Example is NnetExample or
// NnetChainExample.
template <typename Example>
int64 MergeExampleTable(const ExampleMergingOptions &options,
                        const std::string &rspecifier,
                        const std::string &wspecifier);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
