#include "nnet3train/example-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  using namespace kaldi::nnet3;
  return RunProgram([&] {
    ParseOptions po(
        "Takes a random sample of chain training examples.\n"
        "Usage: nnet3-chain-subset-egs [options] <egs-rspecifier> "
        "<egs-wspecifier>\n"
        "Example: nnet3-chain-subset-egs --n=400 ark:cegs.ark "
        "ark:diagnostic.ark");
    ExampleSubsetOptions options;
    options.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    const ExampleCounts counts =
        SubsetExampleTable<NnetChainExample>(options, from, to);
    KALDI_LOG << "Selected a subset of " << counts.written << " out of "
              << counts.read << " nnet3+chain training examples ";
    return counts.read > 0 ? 0 : 1;
  });
}
