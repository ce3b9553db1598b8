
#include "device/gpu-program.h"
#include "nnet3train/training-programs.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Trains a network on minibatches of chain examples, in one pass.

Usage: nnet3-chain-train [options] <nnet-in> <den-fst> <egs-rspecifier> \
         <raw-nnet-out>
 e.g.: nnet3-chain-train 1.raw den.fst 'ark:nnet3-chain-merge-egs \
         ark:cegs.ark ark:- |' 2.raw
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    return RunChainTrain(&po, argc, argv, false);
  });
}
