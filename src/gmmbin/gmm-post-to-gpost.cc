
#include "feat/paired-tables.h"
#include "gmmam/gmm-model.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Shares the posteriors of transition ids among the Gaussians of their pdfs.

Usage: gmm-post-to-gpost [options] <model> <feats-rspecifier> \
         <posteriors-rspecifier> <gpost-wspecifier>
 e.g.: gmm-post-to-gpost final.alimdl ark:feats.ark ark:post.ark \
         ark:gpost.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float threshold = 0;
    ParseOptions po(kUsage);
    po.RegisterIgnored("binary", true);
    po.Register("rand-prune", &threshold, "Weights below this are sampled");
    const auto [model_file, feats_table, post_table, to] =
        po.Positional<4>(argc, argv);
    const auto model = ReadKaldiObject<GmmModel>(model_file);
    TableWriter<GaussPost> writer(to);
    Rng rng;
    const UtteranceCounts counts = ForEachPair<Posterior>(
        feats_table, post_table, "posteriors",
        [&](const std::string &key, const Matrix<float> &feats,
            const Posterior &post) {
          GaussPost shared = model.GaussianPosteriors(feats, post);
          for (auto &frame : shared)
            for (auto &entry : frame)
              for (float &weight : entry.second.View())
                weight = rng.Pruned(weight, threshold);
          writer.Write(key, shared);
        });
    writer.Close();
    return counts.ExitStatus();
  });
}
