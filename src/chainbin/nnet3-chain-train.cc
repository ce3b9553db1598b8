
#include "device/gpu-program.h"
#include "nnet3train/example-job.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  using namespace kaldi::nnet3;
  return RunProgram([&] {
    ParseOptions po(
        "Trains a network on minibatches of chain examples, in one pass.\n"
        "Usage: nnet3-chain-train [options] <nnet-in> <den-fst> "
        "<egs-rspecifier> <raw-nnet-out>\n"
        " e.g.: nnet3-chain-train 1.raw den.fst 'ark:nnet3-chain-merge-egs "
        "ark:cegs.ark ark:- |' 2.raw");
    GpuProgram gpu(&po, "yes");
    ExampleJob job(ExampleKind::kChain, &po, &gpu);
    NnetTrainerOptions options;
    options.Register(&po);
    bool binary = true, apply_deriv_weights = true;
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register(
        "apply-deriv-weights", &apply_deriv_weights,
        "Scale each frame's derivative by the weight that its example stores");
    const auto [from, den_fst, examples, to] = po.Positional<4>(argc, argv);

    WriteKaldiObject(
        job.Train(options, apply_deriv_weights, {from, examples, den_fst}), to,
        binary);
    KALDI_LOG << "Wrote raw model to " << to;
    return 0;
  });
}
