#include "feat/feature-tables.h"
#include "feat/sliding-cmvn.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Normalises each frame by a window of its own utterance.

Usage: apply-cmvn-sliding [options] <feats-rspecifier> <feats-wspecifier>
 e.g.: apply-cmvn-sliding --center=true --cmn-window=300 scp:feats.scp ark:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    SlidingWindowCmnOptions options;
    ParseOptions po(kUsage);
    options.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    options.Check();
    const UtteranceCounts counts = EditFeatures(
        from, to, [&](const std::string & /*key*/, Matrix<float> *feats) {
          *feats = SlidingWindowCmn(options, *feats);
          return true;
        });
    KALDI_LOG << "Applied sliding-window normalization to " << counts.done
              << " utterances.";
    return counts.ExitStatus();
  });
}
