
#include "feat/paired-tables.h"
#include "gmmam/gmm-model.h"
#include "transform/mllt.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Gathers the statistics for est-mllt.

Usage: gmm-acc-mllt [options] <model> <feats-rspecifier> \
         <posteriors-rspecifier> <stats-out>
 e.g.: gmm-acc-mllt 2.mdl ark:feats.ark ark:post.ark 1.macc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float threshold = 0.25f;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("rand-prune", &threshold,
                "Weights below this are sampled, for speed");
    const auto [model_file, feats_table, post_table, to] =
        po.Positional<4>(argc, argv);
    const auto model = ReadKaldiObject<GmmModel>(model_file);
    MlltStats stats(model.Dim());
    Rng rng;
    const UtteranceCounts counts = ForEachPair<Posterior>(
        feats_table, post_table, "posteriors",
        [&](const std::string & /*key*/, const Matrix<float> &feats,
            const Posterior &post) {
          stats.Accumulate(model.pdfs, feats,
                           model.GaussianPosteriors(feats, post), threshold,
                           &rng);
        });
    WriteKaldiObject(stats, to, binary);
    return counts.ExitStatus();
  });
}
