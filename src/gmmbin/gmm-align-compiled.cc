
#include "decoder/gmm-search.h"
#include "decoder/table-aligner.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Aligns features with the graphs of compile-train-graphs.

Usage: gmm-align-compiled [options] <model> <graphs-rspecifier> \
         <feats-rspecifier> <alignments-wspecifier> [<scores-wspecifier>]
 e.g.: gmm-align-compiled --acoustic-scale=0.1 --self-loop-scale=0.1 \
         --beam=10 --retry-beam=40 1.mdl ark:graphs.fsts ark:feats.ark \
         ark:1.ali
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    TableAlignerOptions options;
    ParseOptions po(kUsage);
    options.Register(&po);
    const auto [model_file, graphs, feats_table, to, scores_table] =
        po.Positional<4, 1>(argc, argv);
    const auto model = ReadKaldiObject<GmmModel>(model_file);
    const auto score = [&](const std::string & /*key*/, Matrix<float> *feats) {
      return GmmScores(model, *feats);
    };
    return TableAligner(options, model.transitions, score, to, scores_table)
        .RunByGraphs(graphs, feats_table);
  });
}
