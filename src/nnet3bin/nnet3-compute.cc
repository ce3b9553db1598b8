#include <cmath>

#include "base/timer.h"
#include "cudamatrix/gpu-startup.h"
#include "device/gpu-program.h"
#include "hmm/transition-model.h"
#include "nnet3am/am-nnet-simple.h"
#include "nnet3plan/utterance-scorer.h"
#include "util/object-pool.h"
#include "util/ordered-tasks.h"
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
    int32 num_threads = 1;
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "yes");
    options.Register(&po);
    RegisterNumThreads(&po, &num_threads);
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
    const auto make_scorer = [&] {
      return std::make_unique<ScorerWithStream>(device.kind, device.precision,
                                                nnet, model.Priors(), options);
    };
    const auto first = make_scorer();
    ObjectPool<ScorerWithStream> scorers(make_scorer);
    CheckNumThreads(num_threads);
    if (device.kind == DeviceKind::kGpu) num_threads = 1;
    const auto score = [&](const std::string &key,
                           const Matrix<float> &features,
                           const Matrix<float> &ivectors) {
      const auto use = [&](ScorerWithStream *lent) {
        return lent->scorer.Outputs(key, features, ivectors);
      };
      Matrix<float> outputs =
          num_threads == 1 ? use(first.get()) : scorers.With(use);
      if (acoustic_scale != 1.0f) outputs.Scale(acoustic_scale);
      if (apply_exp) {
        for (float &value : outputs.Elements()) value = std::exp(value);
      }
      return outputs;
    };
    SequentialTableReader<Matrix<float>> reader(args[1]);
    TableWriter<Matrix<float>> writer(args[2]);
    const Timer timer;
    int64 num_frames = 0, num_failed = 0;
    OrderedTasks tasks(num_threads);
    tasks.FinishAfter([&] {
      for (auto &[key, matrix] : reader) {
        num_frames += matrix.NumRows();
        const Matrix<float> *found =
            first->scorer.IvectorsOf(key, matrix.NumRows());
        if (found == nullptr) {
          ++num_failed;
          continue;
        }
        tasks.Run(
            [&, key = key, features = std::move(matrix), ivectors = *found] {
              return [&writer, key, outputs = score(key, features, ivectors)] {
                writer.Write(key, outputs);
              };
            });
      }
    });
    const int64 num_done = writer.Close();
    KALDI_LOG << "Time taken " << timer.Elapsed()
              << "s: real-time factor assuming 100 frames/sec is "
              << 100.0 * timer.Elapsed() / static_cast<double>(num_frames);
    KALDI_LOG << "Done " << num_done << " utterances, failed for "
              << num_failed;
    return num_done > 0 ? 0 : 1;
  });
}
