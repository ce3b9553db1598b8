
#include "decoder/decode-table.h"
#include "nnet3am/am-nnet-simple.h"
#include "nnet3plan/utterance-scorer.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Decodes features into lattices on the CPU. Chain models need
--acoustic-scale=1.0 and --frame-subsampling-factor=3.

Usage: nnet3-latgen-faster [options] <model-in> <fst-in|fsts-rspecifier> \
         <feats-rspecifier> <lattice-wspecifier> [<words-wspecifier> \
         [<alignments-wspecifier>]]
 e.g.: nnet3-latgen-faster --acoustic-scale=1.0 --frame-subsampling-factor=3 \
         final.mdl HCLG.fst scp:feats.scp ark:lat.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeFasterDecoderConfig config;
    UtteranceScorerOptions scorer_options;
    DecodeWriterOptions writer_options;
    float acoustic_scale = 0.1f;
    ParseOptions po(kUsage);
    config.Register(&po);
    scorer_options.Register(&po);
    writer_options.Register(&po);
    po.Register("acoustic-scale", &acoustic_scale,
                "Multiplies the log-likelihoods during the search");
    const auto [model_file, graphs, feats, lattices, words, alignments] =
        po.Positional<4, 2>(argc, argv);
    TransitionModel transitions;
    AmNnetSimple model;
    ReadAcousticModel(model_file, &transitions, &model);
    CheckNumPdfs(transitions, model, model_file);
    const Stream cpu;
    UtteranceScorer scorer(cpu, MatmulPrecision::kFloat32, model.GetNnet(),
                           model.Priors(), scorer_options);
    DecodeWriter writer(writer_options, acoustic_scale, lattices, words,
                        alignments);
    const auto score = [&](const std::string &key, Matrix<float> *matrix) {
      return scorer.Score(key, matrix);
    };
    DecodeTable(transitions, graphs, feats, config, score, &writer);
    return writer.Finish(scorer_options.frame_subsampling_factor);
  });
}
