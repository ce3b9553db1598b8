#include "nnet3train/example-merging.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  using namespace kaldi::nnet3;
  return RunProgram([&] {
    ParseOptions po(
        "Joins chain training examples of the same shape into minibatches.\n"
        "Usage: nnet3-chain-merge-egs [options] <egs-rspecifier> "
        "<egs-wspecifier>\n"
        "Example: nnet3-chain-merge-egs --minibatch-size=64,32 ark:cegs.ark "
        "ark:-");
    ExampleMergingOptions options;
    options.minibatch_size = "64";
    options.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    return MergeExampleTable<NnetChainExample>(options, from, to) > 0 ? 0 : 1;
  });
}
