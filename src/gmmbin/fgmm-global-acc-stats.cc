#include "gmm/full-gmm-training.h"
#include "gmmam/ubm-accumulation.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Gathers the statistics for fgmm-global-est.

Usage: fgmm-global-acc-stats [options] <full-gmm> <feats-rspecifier> <stats-out>
 e.g.: fgmm-global-acc-stats --gselect=ark:gselect.ark 0.ubm ark:feats.ark 0.acc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    UbmAccumulationOptions options;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    options.Register(&po);
    const auto [gmm_file, from, to] = po.Positional<3>(argc, argv);
    const auto gmm = ReadKaldiObject<FullGmm>(gmm_file);
    const FullGmmScorer scorer(gmm);
    FullGmmStats stats(gmm.weights.Dim(), gmm.means.NumCols(),
                       ParseGmmFlags(options.update_flags));
    const UtteranceCounts counts =
        AccumulateUbmStats(options, from, [&](auto... utterance) {
          return stats.Accumulate(scorer, utterance...);
        });
    WriteKaldiObject(stats, to, binary);
    return counts.ExitStatus();
  });
}
