#include "feat/reverberation.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Convolves one recording with a room's impulse response, and adds noises to it.

Usage: wav-reverberate [options] <audio-in> <wav-out>
 e.g.: wav-reverberate --impulse-response=hall.wav \
         --additive-signals=fan.wav,door.wav --snrs=15,5 --start-times=0,2.5 \
         clean.wav distant.wav
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    Reverberation reverberation;
    ParseOptions po(kUsage);
    reverberation.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    WriteKaldiObject(reverberation.Apply(ReadKaldiObject<WaveData>(from)), to,
                     true);
    return 0;
  });
}
