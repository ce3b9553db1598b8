
#include "feat/feature-tables.h"
#include "feat/pitch.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Turns the output of compute-kaldi-pitch-feats into features for recognition.

Usage: process-kaldi-pitch-feats [options] <pitch-rspecifier> \
         <feats-wspecifier>
 e.g.: process-kaldi-pitch-feats ark:pitch.ark ark:feats.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ProcessPitchOptions options;
    int32 seed = 0;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("srand", &seed, "Seed for the noise");
    const auto [from, to] = po.Positional<2>(argc, argv);
    options.Check();
    Rng rng(seed);
    const UtteranceCounts counts = EditFeatures(
        from, to, [&](const std::string & /*key*/, Matrix<float> *feats) {
          *feats = ProcessPitch(options, *feats, &rng);
          return true;
        });
    KALDI_LOG << "Post-processed pitch for " << counts.done << " utterances.";
    return counts.ExitStatus();
  });
}
