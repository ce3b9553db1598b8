#include "gmm/ubm-training.h"
#include "gmmam/ubm-accumulation.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Gathers the statistics for gmm-global-est.

Usage: gmm-global-acc-stats [options] <gmm> <feats-rspecifier> <stats-out>
 e.g.: gmm-global-acc-stats --gselect=ark:gselect.ark 0.dubm ark:feats.ark \
         0.acc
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
    const auto gmm = ReadKaldiObject<DiagGmm>(gmm_file);
    GmmStats stats(gmm.NumGauss(), gmm.Dim(),
                   ParseGmmFlags(options.update_flags));
    const UtteranceCounts counts =
        AccumulateUbmStats(options, from, [&](auto... utterance) {
          return AccumulateFrames(gmm, utterance..., &stats);
        });
    WriteKaldiObject(stats, to, binary);
    return counts.ExitStatus();
  });
}
