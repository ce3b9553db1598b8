#include "feat/cmvn.h"
#include "feat/feature-tables.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/table-or-object.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Normalises features with statistics from compute-cmvn-stats: a table by
utterance or by speaker, or one file.

Usage: apply-cmvn [options] <stats-rspecifier-or-rxfilename> <feats-rspecifier> <feats-wspecifier>
 e.g.: apply-cmvn --utt2spk=ark:utt2spk scp:cmvn.scp scp:feats.scp ark:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    CmvnOptions options;
    bool norm_means = true;
    std::string utt2spk;
    ParseOptions po(kUsage);
    po.Register(
        "utt2spk", &utt2spk,
        "Table of each utterance's speaker, if the statistics are by speaker");
    po.Register("norm-means", &norm_means,
                "Subtract the mean; if false, only copy");
    po.Register("norm-vars", &options.norm_vars,
                "Also divide by the standard deviation");
    po.Register("skip-dims", &options.skip_dims,
                "Dimensions to leave as they are, such as 13:14:15");
    po.Register("reverse", &options.reverse, "Undo the normalisation");
    const auto arguments = po.Positional<3>(argc, argv);
    const std::string &stats_name = arguments[0];
    if (options.norm_vars && !norm_means)
      KALDI_ERR << "--norm-vars=true needs --norm-means=true.";

    std::optional<TableOrObject<Matrix<double>>> all_stats;
    if (norm_means) all_stats.emplace(stats_name, utt2spk);
    const UtteranceCounts counts = EditFeatures(
        arguments[1], arguments[2],
        [&](const std::string &key, Matrix<float> *feats) {
          if (!all_stats) return true;
          const Matrix<double> *stats = all_stats->Find(key);
          if (!stats) {
            KALDI_WARN << "Skipping utterance " << key
                       << ", which has no statistics in " << stats_name;
            return false;
          }
          try {
            ApplyCmvn(*stats, options, *feats);
          } catch (const std::exception &) {
            RethrowWithContext("Applying " + stats_name);
          }
          return true;
        });
    if (norm_means) {
      KALDI_LOG << "Applied cepstral mean "
                << (options.norm_vars ? "and variance " : "")
                << "normalization to " << counts.done
                << " utterances, errors on " << counts.skipped;
    } else {
      KALDI_LOG << "Copied " << counts.done << " utterances.";
    }
    return counts.ExitStatus();
  });
}
