
#include "feat/compute-feature-table.h"
#include "feat/pitch.h"
#include "feat/resample.h"
#include "feat/wave-reader.h"
#include "util/entry-context.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/table-specifier.h"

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
    FrameExtractionOptions rates;
    rates.RegisterResampling(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    options.Check();
    rates.samp_freq = options.samp_freq;
    const bool is_permissive =
        ParseRspecifier(from).value_or(Rspecifier()).permissive;
    int64 num_skipped = 0;
    TableWriter<Matrix<float>> writer(to);
    for (const auto &entry : ReadTable<WaveData>(from)) {
      const WaveData &wave = entry.second;
      if (is_permissive &&
          SkipsForItsRate(rates, entry.first, wave.SampFreq())) {
        ++num_skipped;
        continue;
      }
      WithEntryContext("Utterance", entry.first, from, [&] {
        Span<const float> samples =
            wave.Channel(ChooseChannel(wave, -1, entry.first));
        std::vector<float> resampled;
        if (rates.NeedsResampling(wave.SampFreq()))
          samples = resampled =
              ResampleWaveform(wave.SampFreq(), samples, options.samp_freq);
        writer.Write(entry.first, ComputePitch(options, samples));
      });
    }
    const int64 num_done = writer.Close();
    KALDI_LOG << "Done " << num_done << " utterances, " << num_skipped
              << " with errors.";
    return num_done > 0 ? 0 : 1;
  });
}
