#include "feat/compute-pitch-table.h"

#include "feat/compute-feature-table.h"
#include "feat/pitch.h"
#include "feat/resample.h"
#include "feat/wave-reader.h"
#include "util/entry-context.h"
#include "util/kaldi-table.h"
#include "util/table-specifier.h"

namespace kaldi {
inline namespace cortado {

int RunComputePitch(ParseOptions *po, int argc, char **argv,
                    PitchConfig config) {
  config.Register(po);
  FrameExtractionOptions rates;
  rates.RegisterResampling(po);
  const auto [from, to] = po->Positional<2>(argc, argv);
  config.Check();
  const PitchOptions &options = config.tracking;
  if (options.simulate_first_pass_online && options.frames_per_chunk == 0)
    KALDI_ERR
        << "--simulate-first-pass-online needs --frames-per-chunk, such as 10.";
  rates.samp_freq = options.samp_freq;
  const bool is_permissive =
      ParseRspecifier(from).value_or(Rspecifier()).permissive;
  int64 num_skipped = 0;
  TableWriter<Matrix<float>> writer(to);
  for (const auto &entry : ReadTable<WaveData>(from)) {
    const WaveData &wave = entry.second;
    if (is_permissive && SkipsForItsRate(rates, entry.first, wave.SampFreq())) {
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
      writer.Write(entry.first, ComputePitch(config, samples));
    });
  }
  const int64 num_done = writer.Close();
  KALDI_LOG << "Done " << num_done << " utterances, " << num_skipped
            << " with errors.";
  return num_done > 0 ? 0 : 1;
}

}  // namespace cortado
}  // namespace kaldi
