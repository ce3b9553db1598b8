
#include "device/gpu-program.h"
#include "nnet3train/example-job.h"
#include "nnet3train/memory-estimate.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  using namespace kaldi::nnet3;
  return RunProgram([&] {
    ParseOptions po(
        "Trains a network on minibatches of frame-level examples, in one "
        "pass.\n"
        "Usage: nnet3-train [options] <nnet-in> <egs-rspecifier> "
        "<raw-nnet-out>\n"
        " e.g.: nnet3-train 1.raw 'ark:nnet3-merge-egs ark:egs.ark ark:- |' "
        "2.raw");
    GpuProgram gpu(&po, "yes");
    ExampleJob job(ExampleKind::kFrames, &po, &gpu);
    NnetTrainerOptions options;
    options.Register(&po);
    bool binary = true;
    po.Register("binary", &binary, "Write binary instead of text");
    bool report_memory = false;
    RegisterReportMemory(&po, &report_memory);
    const auto [from, examples, to] = po.Positional<3>(argc, argv);
    if (report_memory) {
      job.ReportMemory(options, {from, examples});
      return 0;
    }

    const Nnet trained = job.Train(options, false, {from, examples});
    gpu.ShutDownWhile([&, &to = to] { WriteKaldiObject(trained, to, binary); });
    KALDI_LOG << "Wrote model to " << to;
    return 0;
  });
}
