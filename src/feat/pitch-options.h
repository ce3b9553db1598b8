// The flags that define pitch features.

#pragma once

#include <optional>

#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct PitchOptions {
  float samp_freq = 16000;
  float frame_length_ms = 25;
  float frame_shift_ms = 10;
  bool snip_edges = true;
  float min_f0 = 50;
  float max_f0 = 400;
  float soft_min_f0 = 10;
  float penalty_factor = 0.1f;
  float lowpass_cutoff = 1000;
  int32 lowpass_filter_width = 1;
  float resample_freq = 4000;
  float delta_pitch = 0.005f;
  float nccf_ballast = 7000;
  int32 upsample_filter_width = 5;
  // Audio is taken in pieces of so many frames, or with 0 as it comes. The
  // ballast follows the energy of the audio so far.
  int32 frames_per_chunk = 0;
  bool nccf_ballast_online = false;
  int32 recompute_frame = 500;
  // Frames are given out as soon as they can be, not once the audio has ended.
  bool simulate_first_pass_online = false;
  int32 max_frames_latency = 0;

  void Register(OptionsItf *options);
  // Throws if they make no sense.
  void Check() const;
};

struct ProcessPitchOptions {
  bool add_pov_feature = true;
  bool add_normalized_log_pitch = true;
  bool add_delta_pitch = true;
  bool add_raw_log_pitch = false;
  float pov_scale = 2;
  float pov_offset = 0;
  float pitch_scale = 2;
  int32 normalization_left_context = 75;
  int32 normalization_right_context = 75;
  float delta_pitch_scale = 10;
  float delta_pitch_noise_stddev = 0.005f;
  int32 delta_window = 2;
  int32 delay = 0;

  void Register(OptionsItf *options);
  // Throws if they make no sense.
  void Check() const;
  int32 Dim() const {
    return int32{add_pov_feature} + add_normalized_log_pitch + add_delta_pitch +
           add_raw_log_pitch;
  }
};

// What --online-pitch-config holds.
struct PitchConfig {
  PitchOptions tracking;
  // Without this, a frame is the tracker's correlation and pitch.
  std::optional<ProcessPitchOptions> processing = ProcessPitchOptions();

  void Register(OptionsItf *options);
  void Check() const;
  int32 Dim() const { return processing ? processing->Dim() : 2; }
};

}  // namespace cortado
}  // namespace kaldi
