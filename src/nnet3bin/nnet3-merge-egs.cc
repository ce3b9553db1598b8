#include "nnet3train/example-merging.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  using namespace kaldi::nnet3;
  return RunProgram([&] {
    ParseOptions po(
        "Joins frame-level training examples of the same shape into "
        "minibatches.\n"
        "Usage: nnet3-merge-egs [options] <egs-rspecifier> <egs-wspecifier>\n"
        "Example: nnet3-merge-egs --minibatch-size=64,32 ark:egs.ark ark:-");
    ExampleMergingOptions options;
    options.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    return MergeExampleTable<NnetExample>(options, from, to) > 0 ? 0 : 1;
  });
}
