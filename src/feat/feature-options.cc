#include "feat/feature-options.h"

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

void FrameExtractionOptions::Register(OptionsItf *options) {
  options->Register("sample-frequency", &samp_freq,
                    "Sample rate that the features are defined for, in Hz");
  options->Register("frame-length", &frame_length_ms,
                    "Length of a frame, in milliseconds");
  options->Register("frame-shift", &frame_shift_ms,
                    "Time from one frame to the next, in milliseconds");
  options->Register("dither", &dither,
                    "Standard deviation of the noise added to samples; the "
                    "same in every run");
  options->Register("preemphasis-coefficient", &preemph_coeff,
                    "Share of the previous sample to subtract from each");
  options->Register("remove-dc-offset", &remove_dc_offset,
                    "Give each frame's samples a mean of zero");
  options->Register("window-type", &window_type,
                    "povey, hamming, hanning, sine, blackman or rectangular");
  options->Register("blackman-coeff", &blackman_coeff,
                    "Constant term of the blackman window");
  options->Register("round-to-power-of-two", &round_to_power_of_two,
                    "Pad frames with zeros to a power of two");
  options->Register(
      "snip-edges", &snip_edges,
      "Keep only frames that lie inside the audio. If false, there is one "
      "frame for each shift and the audio is mirrored at its ends");
  RegisterResampling(options);
  options->RegisterIgnored("max-feature-vectors", -1);
}

void FrameExtractionOptions::RegisterResampling(OptionsItf *options) {
  options->Register("allow-downsample", &allow_downsample,
                    "Resample audio whose rate is above --sample-frequency");
  options->Register("allow-upsample", &allow_upsample,
                    "Resample audio whose rate is below --sample-frequency");
}

bool FrameExtractionOptions::Accepts(float audio_samp_freq) const {
  return audio_samp_freq == samp_freq ||
         (audio_samp_freq > samp_freq ? allow_downsample : allow_upsample);
}

bool FrameExtractionOptions::NeedsResampling(float audio_samp_freq) const {
  if (!Accepts(audio_samp_freq))
    KALDI_ERR << "The audio is sampled at " << audio_samp_freq
              << " Hz but the features have --sample-frequency=" << samp_freq
              << "; correct that, or add "
              << (audio_samp_freq > samp_freq ? "--allow-downsample"
                                              : "--allow-upsample")
              << "=true to the feature options.";
  return audio_samp_freq != samp_freq;
}

void MelBanksOptions::Register(OptionsItf *options) {
  options->Register("num-mel-bins", &num_bins, "Number of mel filters");
  options->Register("low-freq", &low_freq,
                    "Where the first mel filter starts, in Hz");
  options->Register("high-freq", &high_freq,
                    "Where the last mel filter ends, in Hz; zero or less "
                    "counts from half the sample rate");
  options->Register("vtln-low", &vtln_low,
                    "Lower knee of the VTLN warp, in Hz");
  options->Register("vtln-high", &vtln_high,
                    "Upper knee of the VTLN warp, in Hz; a negative value "
                    "counts from half the sample rate");
  options->Register("debug-mel", &debug_mel,
                    "Log the weights of the mel filters");
}

void MelFeatureOptions::Register(OptionsItf *options) {
  frame_opts.Register(options);
  mel_opts.Register(options);
  options->Register("use-energy", &use_energy,
                    "Output the frame's log energy: in place of C0 for MFCCs, "
                    "as an extra column for filterbanks");
  options->Register("energy-floor", &energy_floor,
                    "Least energy that --use-energy reports, before the log");
  options->Register("raw-energy", &raw_energy,
                    "Measure energy before pre-emphasis and the window");
  options->Register("htk-compat", &htk_compat,
                    "Put energy or C0 in the last column, and scale C0 by "
                    "sqrt(2), as HTK does");
}

void MfccOptions::Register(OptionsItf *options) {
  MelFeatureOptions::Register(options);
  options->Register("num-ceps", &num_ceps,
                    "Number of cepstral coefficients, counting C0");
  options->Register(
      "cepstral-lifter", &cepstral_lifter,
      "Strength of the lifter that boosts higher coefficients; 0 for none");
}

void PlpOptions::Register(OptionsItf *options) {
  MfccOptions::Register(options);
  options->Register("lpc-order", &lpc_order, "Poles of the linear prediction");
  options->Register("compress-factor", &compress_factor,
                    "The power that turns intensity into loudness");
  options->Register("cepstral-scale", &cepstral_scale,
                    "Multiplies the coefficients");
}

void SpectrogramOptions::Register(OptionsItf *options) {
  frame_opts.Register(options);
  options->Register(
      "energy-floor", &energy_floor,
      "Least energy that the first column reports, before the log");
  options->Register("raw-energy", &raw_energy,
                    "Measure energy before pre-emphasis and the window");
  options->RegisterUnsupported("return-raw-fft", false,
                               "only the log power spectrum is available");
}

void FbankOptions::Register(OptionsItf *options) {
  MelFeatureOptions::Register(options);
  options->Register("use-log-fbank", &use_log_fbank,
                    "Take the log of each filter's output");
  options->Register("use-power", &use_power,
                    "Filter the power spectrum; if false, the magnitude");
}

}  // namespace cortado
}  // namespace kaldi
