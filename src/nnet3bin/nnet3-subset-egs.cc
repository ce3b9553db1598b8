#include "nnet3train/example-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  using namespace kaldi::nnet3;
  return RunProgram([&] {
    ParseOptions po(
        "Takes a random sample of frame-level training examples.\n"
        "Usage: nnet3-subset-egs [options] <egs-rspecifier> <egs-wspecifier>\n"
        "Example: nnet3-subset-egs --n=400 ark:egs.ark ark:diagnostic.ark");
    ExampleSubsetOptions options;
    options.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    const ExampleCounts counts =
        SubsetExampleTable<NnetExample>(options, from, to);
    KALDI_LOG << "Selected a subset of " << counts.written << " out of "
              << counts.read << " neural-network training examples ";
    return counts.read > 0 ? 0 : 1;
  });
}
