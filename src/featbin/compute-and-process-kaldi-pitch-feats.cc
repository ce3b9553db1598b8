#include "feat/compute-pitch-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Makes pitch features for recognition from audio. With the two flags of the
example, they are those that a stream's decoder computes.

Usage: compute-and-process-kaldi-pitch-feats [options] <wav-rspecifier> \
         <feats-wspecifier>
 e.g.: compute-and-process-kaldi-pitch-feats --frames-per-chunk=10 \
         --simulate-first-pass-online=true scp:wav.scp ark:pitch.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    return RunComputePitch(&po, argc, argv, PitchConfig());
  });
}
