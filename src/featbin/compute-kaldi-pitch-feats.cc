
#include "feat/pitch.h"
#include "feat/wave-reader.h"
#include "util/entry-context.h"
#include "util/kaldi-table.h"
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
    PitchOptions options;
    ParseOptions po(kUsage);
    options.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    options.Check();
    TableWriter<Matrix<float>> writer(to);
    for (const auto &entry : ReadTable<WaveData>(from)) {
      const WaveData &wave = entry.second;
      WithEntryContext("Utterance", entry.first, from, [&] {
        if (wave.SampFreq() != options.samp_freq)
          KALDI_ERR << "The audio is sampled at " << wave.SampFreq()
                    << " Hz; give that as --sample-frequency.";
        writer.Write(entry.first,
                     ComputePitch(options, wave.Channel(ChooseChannel(
                                               wave, -1, entry.first))));
      });
    }
    const int64 num_done = writer.Close();
    KALDI_LOG << "Done " << num_done << " utterances, 0 with errors.";
    return num_done > 0 ? 0 : 1;
  });
}
