
#include "device/gpu-program.h"
#include "nnet3train/example-job.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  using namespace kaldi::nnet3;
  return RunProgram([&] {
    ParseOptions po(
        "Logs a network's objective and accuracy per frame on frame-level "
        "examples.\n"
        "Usage: nnet3-compute-prob [options] <nnet-in> <egs-rspecifier>\n"
        " e.g.: nnet3-compute-prob final.raw ark:valid.egs");
    GpuProgram gpu(&po, "no");
    ExampleJob job(ExampleKind::kFrames, &po, &gpu);
    NnetComputeProbOptions options;
    options.Register(&po);
    po.RegisterIgnored("collapse-model", true);
    const auto [nnet, examples] = po.Positional<2>(argc, argv);

    job.ComputeProb(options, {nnet, examples});
    return 0;
  });
}
