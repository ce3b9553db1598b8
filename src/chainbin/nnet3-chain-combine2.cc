
#include "device/gpu-program.h"
#include "nnet3train/training-programs.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
As nnet3-chain-combine, with the outputs and graphs of nnet3-chain-train2.

Usage: nnet3-chain-combine2 [options] <den-fst-folder> <nnet-in> \
         [<nnet-in>...] <egs-rspecifier> <raw-nnet-out>
 e.g.: nnet3-chain-combine2 egs/misc 30.raw 29.raw ark:merged.ark final.raw
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    return RunCombine(&po, argc, argv, ExampleKind::kChain, true);
  });
}
