
#include "device/gpu-program.h"
#include "nnet3train/example-job.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  using namespace kaldi::nnet3;
  return RunProgram([&] {
    ParseOptions po(
        "Logs a network's objective per frame on chain examples.\n"
        "Usage: nnet3-chain-compute-prob [options] <nnet-in> <den-fst> "
        "<egs-rspecifier>\n"
        " e.g.: nnet3-chain-compute-prob final.mdl den.fst ark:valid.cegs");
    GpuProgram gpu(&po, "no");
    ExampleJob job(ExampleKind::kChain, &po, &gpu);
    NnetComputeProbOptions options;
    options.Register(&po);
    const auto [nnet, den_fst, examples] = po.Positional<3>(argc, argv);

    job.ComputeProb(options, {nnet, examples, den_fst});
    return 0;
  });
}
