#include "feat/compute-pitch-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Tracks the pitch of audio. Each frame gets its normalised cross-correlation and
its pitch in Hz, for process-kaldi-pitch-feats.

Usage: compute-kaldi-pitch-feats [options] <wav-rspecifier> \
         <feats-wspecifier>
 e.g.: compute-kaldi-pitch-feats --sample-frequency=8000 scp:wav.scp \
         ark:pitch.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    return RunComputePitch(&po, argc, argv, {PitchOptions(), std::nullopt});
  });
}
