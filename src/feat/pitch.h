// The pitch tracker of Ghahremani, BabaAli, Povey, Riedhammer, Trmal and
// Khudanpur, "A pitch extraction algorithm tuned for automatic speech
// recognition" (2014), for whole utterances.

#pragma once

#include "base/random.h"
#include "matrix/kaldi-matrix.h"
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

  void Register(OptionsItf *options);
  // Throws if they make no sense.
  void Check() const;
};

// For each frame, the normalised cross-correlation at its pitch, and that pitch
// in Hz.
Matrix<float> ComputePitch(const PitchOptions &options,
                           Span<const float> samples);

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
};

// Features for recognition, in the order of the first four options.
Matrix<float> ProcessPitch(const ProcessPitchOptions &options,
                           MatrixView<const float> pitch, Rng *rng);

}  // namespace cortado
}  // namespace kaldi
