#include "device/gpu-program.h"
#include "nnet3train/training-programs.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  return RunProgram([&] {
    ParseOptions po(
        "Averages the first few networks, as many as do best on frame-level\n"
        "minibatches, and gathers their statistics anew. Give the latest "
        "first.\n"
        "Usage: nnet3-combine [options] <nnet-in> [<nnet-in>...] "
        "<egs-rspecifier> <raw-nnet-out>\n"
        " e.g.: nnet3-combine 30.raw 29.raw 28.raw ark:merged.ark final.raw");
    return RunCombine(&po, argc, argv, nnet3::ExampleKind::kFrames);
  });
}
