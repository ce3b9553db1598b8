
#include "feat/paired-tables.h"
#include "hmm/posterior.h"
#include "hmm/transition-model.h"
#include "transform/lda-estimate.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Gathers the statistics for est-lda, with a class for each pdf.

Usage: acc-lda [options] <model> <feats-rspecifier> <posteriors-rspecifier> \
         <stats-out>
 e.g.: acc-lda final.mdl ark:spliced.ark ark:post.ark lda.acc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float threshold = 0;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("rand-prune", &threshold,
                "Weights below this are sampled, for speed");
    const auto [model_file, feats_table, post_table, to] =
        po.Positional<4>(argc, argv);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    LdaEstimate stats;
    Rng rng;
    const UtteranceCounts counts = ForEachPair<Posterior>(
        feats_table, post_table, "posteriors",
        [&](const std::string & /*key*/, const Matrix<float> &feats,
            const Posterior &post) {
          if (stats.NumClasses() == 0 && feats.NumRows() > 0)
            stats = LdaEstimate(model.NumPdfs(), feats.NumCols());
          stats.AccumulateFrames(feats, ConvertPosteriorToPdfs(model, post),
                                 threshold, &rng);
        });
    WriteKaldiObject(stats, to, binary);
    return counts.ExitStatus();
  });
}
