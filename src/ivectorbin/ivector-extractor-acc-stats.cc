
#include "feat/paired-tables.h"
#include "ivector/extractor-training.h"
#include "util/kaldi-io.h"
#include "util/ordered-tasks.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Gathers the statistics for ivector-extractor-est, with the posteriors of
gmm-global-get-post.

Usage: ivector-extractor-acc-stats [options] <extractor> <feats-rspecifier> \
         <posteriors-rspecifier> <stats-out>
 e.g.: ivector-extractor-acc-stats 0.ie ark:feats.ark ark:post.ark 0.acc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    int32 num_threads = 1;
    bool update_variances = true;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    RegisterNumThreads(&po, &num_threads);
    po.Register("update-variances", &update_variances,
                "Also gather what the variances need");
    po.RegisterIgnored("compute-auxf", true);
    po.RegisterIgnored("cache-size", 100);
    po.RegisterIgnored("num-threads-total", 0);
    // It serves only weights that depend on the i-vector, which are refused.
    po.RegisterIgnored("num-samples-for-weights", 10);
    const auto [extractor_file, feats_table, post_table, to] =
        po.Positional<4>(argc, argv);
    const auto extractor = ReadKaldiObject<IvectorExtractor>(extractor_file);
    ExtractorStats stats(extractor);
    FrameScatters scatters(extractor.NumGauss(), extractor.FeatDim());
    std::vector<UtteranceSums> batch;
    const UtteranceCounts counts = ForEachPair<Posterior>(
        feats_table, post_table, "posteriors",
        [&](const std::string & /*key*/, const Matrix<float> &feats,
            const Posterior &post) {
          constexpr size_t kBatchSize = 128;
          batch.push_back(scatters.Accumulate(feats, post));
          if (batch.size() < kBatchSize) return;
          stats.Accumulate(extractor, batch, num_threads);
          batch.clear();
        });
    stats.Accumulate(extractor, batch, num_threads);
    stats.AddScatters(extractor, scatters, update_variances);
    WriteKaldiObject(stats, to, binary);
    return counts.ExitStatus();
  });
}
