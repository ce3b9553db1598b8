
#include "device/gpu-program.h"
#include "nnet3train/training-programs.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
As nnet3-chain-train, for several languages. A minibatch whose key ends with
?lang=L trains the output output-L against L.den.fst; any other is of the
language "default".

Usage: nnet3-chain-train2 [options] <nnet-in> <den-fst-folder> \
         <egs-rspecifier> <raw-nnet-out>
 e.g.: nnet3-chain-train2 1.raw egs/misc ark:merged.ark 2.raw
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    return RunChainTrain(&po, argc, argv, true);
  });
}
