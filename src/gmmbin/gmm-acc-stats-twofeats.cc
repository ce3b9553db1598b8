#include <optional>

#include "feat/paired-tables.h"
#include "gmmam/model-stats.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Gathers the statistics for gmm-est of one kind of features, with the Gaussians'
posteriors from the model's own kind. This moves a model to other features.

Usage: gmm-acc-stats-twofeats [options] <model> <model-feats-rspecifier> \
         <new-feats-rspecifier> <posteriors-rspecifier> <stats-out>
 e.g.: gmm-acc-stats-twofeats final.mdl ark:adapted.ark ark:plain.ark \
         ark:post.ark 1.acc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    const auto arguments = po.Positional<5>(argc, argv);
    const auto model = ReadKaldiObject<GmmModel>(arguments[0]);
    RandomAccessTableReader<Matrix<float>> new_feats(arguments[2]);
    std::optional<ModelStats> stats;
    ForEachPair<Posterior>(
        arguments[1], arguments[3], "posteriors",
        [&](const std::string &key, const Matrix<float> &feats,
            const Posterior &post) {
          if (!new_feats.HasKey(key)) {
            KALDI_WARN << "Skipping utterance " << key << ", which is not in "
                       << arguments[2];
            return;
          }
          const Matrix<float> &summed = new_feats.Value(key);
          CheckFeaturesAreFinite(summed);
          if (!stats) stats.emplace(model, summed.NumCols());
          stats->Accumulate(model, post, feats, summed);
        });
    if (!stats) return 1;
    stats->LogLikelihood();
    WriteKaldiObject(*stats, arguments[4], binary);
    return 0;
  });
}
