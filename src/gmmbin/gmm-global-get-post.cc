
#include "feat/paired-tables.h"
#include "gmm/ubm-training.h"
#include "hmm/posterior.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes the posteriors of each frame's likeliest Gaussians.

Usage: gmm-global-get-post [options] <gmm> <feats-rspecifier> \
         <posteriors-wspecifier>
 e.g.: gmm-global-get-post --n=5 --min-post=0.025 final.dubm ark:feats.ark \
         ark:post.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    int32 count = 50;
    float min_post = 0;
    ParseOptions po(kUsage);
    po.Register("n", &count, "Most Gaussians for each frame");
    po.Register("min-post", &min_post, "Drop those with a smaller posterior");
    const auto [gmm_file, from, to] = po.Positional<3>(argc, argv);
    const auto gmm = ReadKaldiObject<DiagGmm>(gmm_file);
    TableWriter<Posterior> writer(to);
    double total = 0, num_frames = 0;
    const UtteranceCounts counts = ForEachUtterance(
        from, [&](const std::string &key, const Matrix<float> &feats) {
          writer.Write(key,
                       PrunedPosteriors(gmm, feats, count, min_post, &total));
          num_frames += feats.NumRows();
          return true;
        });
    writer.Close();
    KALDI_LOG << "Done " << counts.done
              << " files, 0 with errors, average UBM log-likelihood is "
              << total / num_frames << " over " << num_frames << " frames.";
    return counts.ExitStatus();
  });
}
