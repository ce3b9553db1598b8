#include <limits>

#include "nnet3train/example-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  using namespace kaldi::nnet3;
  return RunProgram([&] {
    ParseOptions po(
        "Copies chain training examples, optionally changing them, and deals "
        "them to one or more tables.\n"
        "Usage: nnet3-chain-copy-egs [options] <egs-rspecifier> "
        "<egs-wspecifier>...\n"
        "Example: nnet3-chain-copy-egs --frame-shift=1 ark:cegs.ark ark:1.ark "
        "ark:2.ark");
    ExampleCopyOptions options;
    options.Register(&po);
    const std::vector<std::string> args =
        po.Arguments(argc, argv, 2, std::numeric_limits<int>::max());
    const ExampleCounts counts = CopyExampleTable<NnetChainExample>(
        options, args[0], {&args[1], args.size() - 1});
    KALDI_LOG << "Read " << counts.read
              << " neural-network training examples, wrote " << counts.written;
    return counts.written > 0 ? 0 : 1;
  });
}
