#include "feat/compute-feature-table.h"

#include <cmath>

#include "feat/cmvn.h"
#include "feat/feature-computer.h"
#include "feat/feature-tables.h"
#include "feat/foreign-features.h"
#include "feat/wave-reader.h"
#include "util/entry-context.h"
#include "util/kaldi-table.h"
#include "util/table-specifier.h"

namespace kaldi {
inline namespace cortado {

namespace {

void CheckOptions(const FeatureTableOptions &options) {
  if (options.output_format != "kaldi" && options.output_format != "htk")
    KALDI_ERR << "--output-format=" << options.output_format
              << " must be kaldi or htk.";
  if (!options.utt2spk_rspecifier.empty() &&
      options.vtln_map_rspecifier.empty())
    KALDI_ERR << "--utt2spk only serves --vtln-map; give both or neither.";
}

Matrix<float> FeaturesOf(const FeatureTableOptions &options,
                         const FeatureSpec &spec, const std::string &key,
                         const WaveData &wave) {
  const int32 channel = ChooseChannel(wave, options.channel, key);
  Matrix<float> feats =
      ComputeFeatures(spec, wave.SampFreq(), wave.Channel(channel));
  if (!AllFinite(feats.Elements()))
    KALDI_ERR << "The features overflow; the audio is far beyond full scale.";
  if (options.subtract_mean) {
    Matrix<double> stats;
    AccumulateCmvnStats(feats, {}, &stats);
    ApplyCmvn(stats, {}, feats);
  }
  return feats;
}

HtkFeatures ForHtk(const FeatureSpec &spec, Matrix<float> feats) {
  const uint16 base = spec.plp ? HtkFeatures::kPlp
                      : spec.cepstral_transform.NumRows() > 0
                          ? HtkFeatures::kMfcc
                          : HtkFeatures::kFilterbank;
  const uint16 extra =
      spec.energy_column >= 0 ? HtkFeatures::kHasEnergy : HtkFeatures::kHasC0;
  return {std::move(feats),
          static_cast<int32>(std::lround(1e4 * spec.frame_opts.frame_shift_ms)),
          static_cast<uint16>(base | extra)};
}

}  // namespace

void FeatureTableOptions::Register(OptionsItf *options) {
  options->Register("channel", &channel,
                    "Channel to use, from 0; -1 takes the first, and warns if "
                    "there are more");
  options->Register("min-duration", &min_duration,
                    "Skip recordings shorter than this many seconds");
  options->Register("subtract-mean", &subtract_mean,
                    "Give each utterance's features a mean of zero");
  options->Register("vtln-warp", &vtln_warp,
                    "Warp of the frequency axis, without --vtln-map");
  options->Register(
      "vtln-map", &vtln_map_rspecifier,
      "Table of warps, by utterance or with --utt2spk by speaker");
  options->Register("utt2spk", &utt2spk_rspecifier,
                    "Table of each utterance's speaker, for --vtln-map");
  options->Register("output-format", &output_format, "kaldi or htk");
  options->Register("write-utt2dur", &utt2dur_wspecifier,
                    "Table to write each utterance's seconds to");
}

bool SkipsForItsRate(const FrameExtractionOptions &options,
                     const std::string &key, float samp_freq) {
  if (options.Accepts(samp_freq)) return false;
  KALDI_WARN << "Skipping " << key << ", which is sampled at " << samp_freq
             << " Hz; see --sample-frequency, --allow-downsample and "
                "--allow-upsample.";
  return true;
}

int ComputeFeatureTable(
    const FeatureTableOptions &options,
    const std::function<FeatureSpec(float vtln_warp)> &make_spec,
    const std::string &wav_rspecifier, const std::string &wspecifier) {
  CheckOptions(options);
  RandomAccessTableReader<float> warps(options.vtln_map_rspecifier,
                                       options.utt2spk_rspecifier);
  float warp = warps.IsOpen() ? 1 : options.vtln_warp;
  FeatureSpec spec = make_spec(warp);
  SequentialTableReader<WaveData> waves(wav_rspecifier);
  const bool is_permissive =
      ParseRspecifier(wav_rspecifier).value_or(Rspecifier()).permissive;
  const bool htk = options.output_format == "htk";
  TableWriter<Matrix<float>> writer(htk ? "" : wspecifier);
  TableWriter<HtkFeatures> htk_writer(htk ? wspecifier : "");
  TableWriter<double> durations(options.utt2dur_wspecifier);
  int64 num_read = 0;
  for (; !waves.Done(); waves.Next(), ++num_read) {
    const std::string &key = waves.Key();
    const WaveData &wave = waves.Value();
    if (wave.Duration() < options.min_duration) {
      KALDI_WARN << "Skipping " << key << ", whose " << wave.Duration()
                 << " seconds are below --min-duration";
      continue;
    }
    if (warps.IsOpen() && !warps.HasKey(key)) {
      KALDI_WARN << "Skipping " << key << ", which has no warp in "
                 << options.vtln_map_rspecifier;
      continue;
    }
    if (is_permissive && SkipsForItsRate(spec.frame_opts, key, wave.SampFreq()))
      continue;
    Matrix<float> feats;
    WithEntryContext("Utterance", key, wav_rspecifier, [&] {
      if (warps.IsOpen() && warps.Value(key) != warp)
        spec = make_spec(warp = warps.Value(key));
      feats = FeaturesOf(options, spec, key, wave);
    });
    writer.Write(key, feats);
    if (htk) htk_writer.Write(key, ForHtk(spec, std::move(feats)));
    durations.Write(key, wave.Duration());
    KALDI_VLOG(2) << "Processed features for key " << key;
  }
  durations.Close();
  const int64 num_done = writer.Close() + htk_writer.Close();
  KALDI_LOG << " Done " << num_done << " out of " << num_read << " utterances.";
  return num_done > 0 ? 0 : 1;
}

}  // namespace cortado
}  // namespace kaldi
