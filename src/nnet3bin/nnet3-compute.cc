#include <cmath>

#include "base/timer.h"
#include "cudamatrix/gpu-startup.h"
#include "device/gpu-program.h"
#include "hmm/transition-model.h"
#include "nnet3am/am-nnet-simple.h"
#include "nnet3plan/utterance-scorer.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Writes a network's outputs for each utterance's features.

Usage: nnet3-compute [options] <nnet-in> <feats-rspecifier> \
         <matrix-wspecifier>
 e.g.: nnet3-compute --frame-subsampling-factor=3 final.mdl scp:feats.scp \
         ark:scores.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    UtteranceScorerOptions options;
    bool apply_exp = false, use_priors = false;
    float acoustic_scale = 1.0f;
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "yes");
    options.Register(&po);
    po.Register("acoustic-scale", &acoustic_scale, "Multiplies the outputs");
    po.Register("apply-exp", &apply_exp,
                "Write the exponentials of the outputs");
    po.Register("use-priors", &use_priors,
                "Subtract the log priors of a .mdl file");
    const auto args = po.Positional<3>(argc, argv);
    Nnet nnet;
    AmNnetSimple model;
    const ComputeDevice device = SelectDeviceWhile(&gpu, [&] {
      TransitionModel transitions;
      if (use_priors) ReadAcousticModel(args[0], &transitions, &model);
      nnet = use_priors ? std::move(model.GetNnet()) : ReadNnet(args[0]);
    });
    const Stream stream(device.kind);
    UtteranceScorer scorer(stream, device.precision, nnet, model.Priors(),
                           options);
    SequentialTableReader<Matrix<float>> reader(args[1]);
    TableWriter<Matrix<float>> writer(args[2]);
    const Timer timer;
    int64 num_frames = 0, num_failed = 0;
    for (auto &[key, matrix] : reader) {
      num_frames += matrix.NumRows();
      if (!scorer.Score(key, &matrix)) {
        ++num_failed;
        continue;
      }
      if (acoustic_scale != 1.0f) matrix.Scale(acoustic_scale);
      if (apply_exp) {
        for (float &value : matrix.Elements()) value = std::exp(value);
      }
      writer.Write(key, matrix);
    }
    const int64 num_done = writer.Close();
    KALDI_LOG << "Time taken " << timer.Elapsed()
              << "s: real-time factor assuming 100 frames/sec is "
              << 100.0 * timer.Elapsed() / static_cast<double>(num_frames);
    KALDI_LOG << "Done " << num_done << " utterances, failed for "
              << num_failed;
    return num_done > 0 ? 0 : 1;
  });
}
