#include "cudamatrix/gpu-startup.h"
#include "decoder/table-aligner.h"
#include "device/gpu-program.h"
#include "nnet3am/chain-defaults.h"
#include "nnet3plan/utterance-scorer.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Aligns features with the graphs of compile-train-graphs. The network may run on
a GPU. Chain models need --acoustic-scale=1.0 and --frame-subsampling-factor=3.

Usage: nnet3-align-compiled [options] <model> <graphs-rspecifier> \
         <feats-rspecifier> <alignments-wspecifier> [<scores-wspecifier>]
 e.g.: nnet3-align-compiled --self-loop-scale=0.1 --beam=10 --retry-beam=40 \
         final.mdl ark:graphs.fsts scp:feats.scp ark:1.ali
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    TableAlignerOptions options;
    options.search.acoustic_scale = 0.1f;
    nnet3::UtteranceScorerOptions scorer_options;
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "yes");
    options.Register(&po);
    scorer_options.Register(&po);
    const auto args = po.Positional<4, 1>(argc, argv);
    TransitionModel transitions;
    nnet3::AmNnetSimple model;
    const ComputeDevice device = SelectDeviceWhile(
        &gpu, [&] { ReadAcousticModel(args[0], &transitions, &model); });
    CheckNumPdfs(transitions, model, args[0]);
    WarnOfChainDefaults(po, model, args[0]);
    nnet3::ScorerWithStream network(device.kind, device.precision,
                                    model.GetNnet(), model.Priors(),
                                    scorer_options);
    const auto score =
        [&](const std::string &key,
            Matrix<float> *matrix) -> std::optional<FrameScores> {
      if (!network.scorer.Score(key, matrix)) return std::nullopt;
      return MatrixScores(transitions, *matrix);
    };
    return TableAligner(options, transitions, score, args[3], args[4])
        .RunByGraphs(args[1], args[2]);
  });
}
