#include "nnet3train/example-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  using namespace kaldi::nnet3;
  return RunProgram([&] {
    ParseOptions po(
        "Puts frame-level training examples in a random order.\n"
        "Usage: nnet3-shuffle-egs [options] <egs-rspecifier> <egs-wspecifier>\n"
        "Example: nnet3-shuffle-egs --buffer-size=5000 --srand=1 ark:egs.ark "
        "ark:-");
    ExampleShuffleOptions options;
    options.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    const ExampleCounts counts =
        ShuffleExampleTable<NnetExample>(options, from, to);
    KALDI_LOG << "Shuffled order of " << counts.written
              << " neural-network training examples "
              << (options.buffer_size > 0
                      ? "using a buffer (partial randomization)"
                      : "");
    return counts.written > 0 ? 0 : 1;
  });
}
