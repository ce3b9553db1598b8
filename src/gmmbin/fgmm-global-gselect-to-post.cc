#include "feat/paired-tables.h"
#include "gmm/full-gmm-training.h"
#include "hmm/posterior.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes the posteriors, under a GMM with full covariances, of the Gaussians that
gmm-gselect chose for each frame.

Usage: fgmm-global-gselect-to-post [options] <full-gmm> <feats-rspecifier> \
         <selection-rspecifier> <posteriors-wspecifier>
 e.g.: fgmm-global-gselect-to-post --min-post=0.025 final.ubm ark:feats.ark \
         ark:gselect.ark ark:post.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float min_post = 0;
    ParseOptions po(kUsage);
    po.Register("min-post", &min_post,
                "Drop smaller posteriors, and make the rest sum to one");
    const auto [gmm_file, from, selections, to] = po.Positional<4>(argc, argv);
    const FullGmmScorer scorer(ReadKaldiObject<FullGmm>(gmm_file));
    TableWriter<Posterior> writer(to);
    double total = 0, num_frames = 0, num_entries = 0;
    const UtteranceCounts counts = ForEachPair<GaussianSelection>(
        from, selections, "selection",
        [&](const std::string &key, const Matrix<float> &feats,
            const GaussianSelection &selection) {
          Posterior posteriors(feats.NumRows());
          total += scorer.VisitFrames(
              feats, {}, &selection,
              [&](int32 t, Span<const float> /*powers*/,
                  std::vector<GaussianPosterior> *entries) {
                PrunePosteriors(min_post, entries);
                for (const GaussianPosterior &entry : *entries)
                  posteriors[t].emplace_back(entry.gaussian, entry.posterior);
                num_entries += static_cast<double>(entries->size());
              });
          writer.Write(key, posteriors);
          num_frames += feats.NumRows();
        });
    writer.Close();
    KALDI_LOG << "Overall loglike per frame is " << total / num_frames
              << " with " << num_entries / num_frames
              << " entries per frame, over " << num_frames << " frames";
    return counts.ExitStatus();
  });
}
