// The flags that define MFCC, filterbank, PLP and spectrogram features.

#pragma once

#include <string>

#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct FrameExtractionOptions {
  float samp_freq = 16000;
  float frame_shift_ms = 10;
  float frame_length_ms = 25;
  float dither = 1;
  float preemph_coeff = 0.97f;
  bool remove_dc_offset = true;
  std::string window_type = "povey";
  bool round_to_power_of_two = true;
  float blackman_coeff = 0.42f;
  bool snip_edges = true;
  bool allow_downsample = false;
  bool allow_upsample = false;

  void Register(OptionsItf *options);
  // Only the two flags that allow resampling.
  void RegisterResampling(OptionsItf *options);
  bool Accepts(float audio_samp_freq) const;
  // Throws, naming the flags, unless it accepts that rate.
  bool NeedsResampling(float audio_samp_freq) const;
};

struct MelBanksOptions {
  int32 num_bins = 23;
  float low_freq = 20;
  float high_freq = 0;
  float vtln_low = 100;
  float vtln_high = -500;
  bool debug_mel = false;

  void Register(OptionsItf *options);
};

// What the features with mel filters have in common.
struct MelFeatureOptions {
  FrameExtractionOptions frame_opts;
  MelBanksOptions mel_opts;
  bool use_energy = false;
  float energy_floor = 0;
  bool raw_energy = true;
  bool htk_compat = false;

  void Register(OptionsItf *options);
};

struct MfccOptions : MelFeatureOptions {
  int32 num_ceps = 13;
  float cepstral_lifter = 22;

  MfccOptions() { use_energy = true; }
  void Register(OptionsItf *options);
};

struct FbankOptions : MelFeatureOptions {
  bool use_log_fbank = true;
  bool use_power = true;

  void Register(OptionsItf *options);
};

struct PlpOptions : MfccOptions {
  int32 lpc_order = 12;
  float compress_factor = 0.33333f;
  float cepstral_scale = 1;

  void Register(OptionsItf *options);
};

struct SpectrogramOptions {
  FrameExtractionOptions frame_opts;
  float energy_floor = 0;
  bool raw_energy = true;

  void Register(OptionsItf *options);
};

}  // namespace cortado
}  // namespace kaldi
