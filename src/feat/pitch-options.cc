#include "feat/pitch-options.h"

#include <algorithm>

#include "feat/feature-transforms.h"

namespace kaldi {
inline namespace cortado {

void PitchOptions::Register(OptionsItf *options) {
  options->Register("sample-frequency", &samp_freq,
                    "Sample rate of the audio, in Hz");
  options->Register("frame-length", &frame_length_ms,
                    "Length of a frame, in milliseconds");
  options->Register("frame-shift", &frame_shift_ms,
                    "Time from one frame to the next, in milliseconds");
  options->Register("snip-edges", &snip_edges,
                    "Keep only frames that lie inside the audio");
  options->Register("min-f0", &min_f0, "The lowest pitch, in Hz");
  options->Register("max-f0", &max_f0, "The highest pitch, in Hz");
  options->Register("soft-min-f0", &soft_min_f0,
                    "Penalises pitches as they near this");
  options->Register("penalty-factor", &penalty_factor,
                    "Penalises changes of pitch");
  options->Register("lowpass-cutoff", &lowpass_cutoff,
                    "The audio above this is removed, in Hz");
  options->Register("lowpass-filter-width", &lowpass_filter_width,
                    "Zero crossings on each side of that filter");
  options->Register("resample-frequency", &resample_freq,
                    "The rate at which correlations are measured");
  options->Register("delta-pitch", &delta_pitch,
                    "The relative step between candidate pitches");
  options->Register(
      "nccf-ballast", &nccf_ballast,
      "Larger values make quiet frames follow their neighbours more");
  options->Register("upsample-filter-width", &upsample_filter_width,
                    "Zero crossings on each side of the filter that "
                    "interpolates correlations");
  options->Register(
      "frames-per-chunk", &frames_per_chunk,
      "If positive, take the audio so many frames at a time, as in a stream");
  options->Register(
      "nccf-ballast-online", &nccf_ballast_online,
      "Each frame's ballast follows the energy up to its own end");
  options->Register(
      "recompute-frame", &recompute_frame,
      "After so many frames, track them again with the energy so far");
  options->Register("simulate-first-pass-online", &simulate_first_pass_online,
                    "With --frames-per-chunk, give each frame as a stream's "
                    "decoder gets it, without later corrections");
  options->Register("max-frames-latency", &max_frames_latency,
                    "In a stream, a frame waits up to so many more for its "
                    "pitch to become certain");
  options->RegisterUnsupported("preemphasis-coefficient", 0.0, "remove it");
}

void PitchOptions::Check() const {
  if (!(min_f0 >= 10 && max_f0 > min_f0 && soft_min_f0 <= min_f0 &&
        delta_pitch >= 1e-4f && penalty_factor > 0 && nccf_ballast >= 0))
    KALDI_ERR << "--min-f0 must be from 10 to below --max-f0 and at least "
                 "--soft-min-f0, --delta-pitch at least 0.0001, and "
                 "--penalty-factor positive.";
  constexpr int32 kWidest = 1000;
  if (!(lowpass_cutoff >= 10 &&
        2 * lowpass_cutoff <= std::min(resample_freq, samp_freq)) ||
      std::min(lowpass_filter_width, upsample_filter_width) < 1 ||
      std::max(lowpass_filter_width, upsample_filter_width) > kWidest)
    KALDI_ERR << "--lowpass-cutoff must be from 10 to half of either rate, and "
                 "the filter widths from 1 to "
              << kWidest << '.';
  if (!(std::min(frame_length_ms, frame_shift_ms) * resample_freq >= 1000 &&
        std::max(frame_length_ms, frame_shift_ms) <= 10000))
    KALDI_ERR << "--frame-length and --frame-shift must be from one sample at "
                 "--resample-frequency to 10 seconds.";
  if (std::min({frames_per_chunk, recompute_frame, max_frames_latency}) < 0)
    KALDI_ERR << "--frames-per-chunk, --recompute-frame and "
                 "--max-frames-latency must not be negative.";
}

void ProcessPitchOptions::Register(OptionsItf *options) {
  options->Register("add-pov-feature", &add_pov_feature,
                    "Output a measure of voicing");
  options->Register(
      "add-normalized-log-pitch", &add_normalized_log_pitch,
      "Output the log pitch, less its average over the voiced frames nearby");
  options->Register("add-delta-pitch", &add_delta_pitch,
                    "Output the change of the log pitch");
  options->Register("add-raw-log-pitch", &add_raw_log_pitch,
                    "Output the log pitch");
  options->Register("pov-scale", &pov_scale,
                    "Multiplies the measure of voicing");
  options->Register("pov-offset", &pov_offset, "Is then added to it");
  options->Register("pitch-scale", &pitch_scale,
                    "Multiplies the normalised log pitch");
  options->Register("normalization-left-context", &normalization_left_context,
                    "Earlier frames in its average");
  options->Register("normalization-right-context", &normalization_right_context,
                    "Later frames in its average");
  options->Register("delta-pitch-scale", &delta_pitch_scale,
                    "Multiplies the change");
  options->Register("delta-pitch-noise-stddev", &delta_pitch_noise_stddev,
                    "Noise that hides the steps between candidate pitches");
  options->Register("delta-window", &delta_window,
                    "Frames on each side for the change");
  options->Register("delay", &delay,
                    "Repeats of the first frame to put in front");
}

void ProcessPitchOptions::Check() const {
  constexpr int32 kLongestDelay = 10000;
  if (Dim() == 0 ||
      std::min({delay, normalization_left_context,
                normalization_right_context}) < 0 ||
      delay > kLongestDelay)
    KALDI_ERR << "Choose at least one output, contexts of 0 or more, and a "
                 "--delay of 0 to "
              << kLongestDelay << '.';
  DeltaFeaturesOptions{1, delta_window}.Check();
}

void PitchConfig::Register(OptionsItf *options) {
  tracking.Register(options);
  if (processing) processing->Register(options);
}

void PitchConfig::Check() const {
  tracking.Check();
  if (processing) processing->Check();
}

}  // namespace cortado
}  // namespace kaldi
