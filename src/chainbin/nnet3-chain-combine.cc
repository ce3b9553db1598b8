
#include "device/gpu-program.h"
#include "nnet3train/training-programs.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Averages the first few networks, as many as do best on the minibatches, and
gathers the statistics of batch normalisation anew. Give the latest network
first.

Usage: nnet3-chain-combine [options] <den-fst> <nnet-in> [<nnet-in>...] \
         <egs-rspecifier> <raw-nnet-out>
 e.g.: nnet3-chain-combine den.fst 30.raw 29.raw 28.raw ark:merged.ark \
         final.raw
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    return RunCombine(&po, argc, argv, ExampleKind::kChain);
  });
}
