#include "decoder/table-aligner.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Aligns matrices of log-likelihoods, with a column for each pdf, with the graphs
of compile-train-graphs.

Usage: align-compiled-mapped [options] <transition-model> <graphs-rspecifier> \
         <log-likelihoods-rspecifier> <alignments-wspecifier> \
         [<scores-wspecifier>]
 e.g.: align-compiled-mapped --acoustic-scale=0.1 --self-loop-scale=0.1 \
         --beam=10 final.mdl ark:graphs.fsts ark:outputs.ark ark:1.ali
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    TableAlignerOptions options;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.RegisterIgnored("binary", true);
    const auto [model_file, graphs, from, to, scores_table] =
        po.Positional<4, 1>(argc, argv);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    const auto score = [&](const std::string & /*key*/, Matrix<float> *matrix) {
      return MatrixScores(model, *matrix);
    };
    return TableAligner(options, model, score, to, scores_table)
        .RunByMatrices(graphs, from);
  });
}
