#include "feat/paired-tables.h"
#include "gmmam/model-stats.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Gathers the statistics for gmm-est from posteriors of transition ids.

Usage: gmm-acc-stats [options] <model> <feats-rspecifier> \
         <posteriors-rspecifier> <stats-out>
 e.g.: gmm-acc-stats 1.mdl ark:feats.ark ark:post.ark 1.acc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    std::string flags = "mvwt";
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("update-flags", &flags,
                "What will be updated: means, variances, weights, transitions");
    const auto [model_file, feats_table, post_table, to] =
        po.Positional<4>(argc, argv);
    const auto model = ReadKaldiObject<GmmModel>(model_file);
    ModelStats stats(model, model.Dim(), ParseGmmFlags(flags));
    const UtteranceCounts counts = ForEachPair<Posterior>(
        feats_table, post_table, "posteriors",
        [&](const std::string & /*key*/, const Matrix<float> &feats,
            const Posterior &post) {
          stats.Accumulate(model, post, feats, feats);
        });
    stats.LogLikelihood();
    WriteKaldiObject(stats, to, binary);
    return counts.ExitStatus();
  });
}
