
#include "feat/perturb-audio.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Changes the speed and the volume of one recording.

Usage: wav-perturb [options] <audio-in> <wav-out>
 e.g.: wav-perturb --speed=0.9 --volume=0.5 a.flac -
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    Perturbation perturbation;
    ParseOptions po(kUsage);
    perturbation.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    WriteKaldiObject(perturbation.Apply(ReadKaldiObject<WaveData>(from)), to,
                     true);
    return 0;
  });
}
