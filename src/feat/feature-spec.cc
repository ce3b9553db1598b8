#include "feat/feature-spec.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

int32 ToSamples(const FrameExtractionOptions &options, float milliseconds,
                int32 min_samples, const char *flag) {
  constexpr int32 kMaxSamples = 1 << 20;
  const double samples = options.samp_freq * 0.001 * milliseconds;
  if (!(options.samp_freq > 0 && samples >= min_samples &&
        samples <= kMaxSamples))
    KALDI_ERR << flag << "=" << milliseconds
              << " at --sample-frequency=" << options.samp_freq << " is "
              << samples << " samples; it must be from " << min_samples
              << " to " << kMaxSamples << ".";
  return static_cast<int32>(samples);
}

// `phase` runs from 0 to 2 pi across the frame.
double WindowAt(const FrameExtractionOptions &options, double phase) {
  const std::string &type = options.window_type;
  if (type == "povey") return std::pow(0.5 - 0.5 * std::cos(phase), 0.85);
  if (type == "hanning") return 0.5 - 0.5 * std::cos(phase);
  if (type == "hamming") return 0.54 - 0.46 * std::cos(phase);
  if (type == "sine") return std::sin(0.5 * phase);
  if (type == "rectangular") return 1;
  if (type == "blackman")
    return options.blackman_coeff - 0.5 * std::cos(phase) +
           (0.5 - options.blackman_coeff) * std::cos(2 * phase);
  KALDI_ERR << "Unknown --window-type=" << type
            << "; use povey, hamming, hanning, sine, blackman or rectangular.";
}

// In single precision, as the filters of existing models were made.
float HertzToMel(float hertz) {
  return 1127.0f * std::log(1.0f + hertz / 700.0f);
}
float MelToHertz(float mel) {
  return 700.0f * (std::exp(mel / 1127.0f) - 1.0f);
}

// The corners of the mel filters: filter i rises from corner i to i + 1 and
// falls to i + 2.
std::vector<float> FilterCorners(const MelBanksOptions &options, float nyquist,
                                 float warp) {
  const float low = options.low_freq;
  const float high =
      options.high_freq > 0 ? options.high_freq : nyquist + options.high_freq;
  if (!(low >= 0 && low < high && high <= nyquist))
    KALDI_ERR << "--low-freq=" << low
              << " and --high-freq=" << options.high_freq
              << " must give a band between 0 and " << nyquist << " Hz.";
  const float step = (HertzToMel(high) - HertzToMel(low)) /
                     static_cast<float>(options.num_bins + 1);
  std::vector<float> corners(options.num_bins + 2);
  for (size_t i = 0; i < corners.size(); ++i)
    corners[i] = HertzToMel(low) + static_cast<float>(i) * step;
  if (warp == 1) return corners;

  // The warp divides frequencies between its knees, and joins those linearly to
  // the band's ends, which stay put.
  const float low_knee = options.vtln_low * std::max(1.0f, warp);
  const float high_knee = (options.vtln_high < 0 ? nyquist + options.vtln_high
                                                 : options.vtln_high) *
                          std::min(1.0f, warp);
  if (!(warp > 0 && low < options.vtln_low && low_knee < high_knee &&
        high_knee / std::min(1.0f, warp) < high))
    KALDI_ERR << "The VTLN warp " << warp
              << " must be positive, with --vtln-low=" << options.vtln_low
              << " and --vtln-high=" << options.vtln_high
              << " inside the band from " << low << " to " << high << " Hz.";
  for (float &corner : corners) {
    const float hertz = MelToHertz(corner);
    if (hertz < low || hertz > high) continue;
    const float knee = std::clamp(hertz, low_knee, high_knee);
    const float end = hertz < low_knee ? low : high;
    corner =
        HertzToMel(hertz == knee ? hertz / warp
                                 : end + (hertz - end) * (knee / warp - end) /
                                             (knee - end));
  }
  return corners;
}

void MakeMelFilters(const MelBanksOptions &options, float warp,
                    FeatureSpec *spec) {
  if (options.num_bins < 3 || options.num_bins > spec->fft_size)
    KALDI_ERR << "--num-mel-bins=" << options.num_bins
              << " must be from 3 to the FFT size, " << spec->fft_size << ".";
  const float samp_freq = spec->frame_opts.samp_freq;
  const std::vector<float> corners =
      FilterCorners(options, samp_freq / 2, warp);
  std::vector<float> mels(spec->fft_size / 2);
  for (size_t bin = 0; bin < mels.size(); ++bin)
    mels[bin] = HertzToMel(samp_freq / static_cast<float>(spec->fft_size) *
                           static_cast<float>(bin));

  for (int32 i = 0; i < options.num_bins; ++i) {
    const float left = corners[i], centre = corners[i + 1],
                right = corners[i + 2];
    const auto first = std::upper_bound(mels.begin(), mels.end(), left);
    const auto end = std::lower_bound(first, mels.end(), right);
    if (first == end)
      KALDI_ERR << "Mel filter " << i
                << " falls between two FFT bins; lower --num-mel-bins="
                << options.num_bins << " or raise --frame-length.";
    spec->mel_filters.push_back({static_cast<int32>(first - mels.begin()),
                                 static_cast<int32>(end - first),
                                 static_cast<int32>(spec->mel_weights.size())});
    std::string listing;
    for (auto mel = first; mel != end; ++mel) {
      spec->mel_weights.push_back(*mel <= centre
                                      ? (*mel - left) / (centre - left)
                                      : (right - *mel) / (right - centre));
      if (options.debug_mel)
        listing += " " + std::to_string(spec->mel_weights.back());
    }
    if (options.debug_mel)
      KALDI_LOG << "Mel filter " << i << ", from FFT bin "
                << first - mels.begin() << ":" << listing;
  }
}

template <typename Options>
void SetFraming(const Options &options, FeatureSpec *spec) {
  const FrameExtractionOptions &frame = spec->frame_opts = options.frame_opts;
  const int32 length =
      ToSamples(frame, frame.frame_length_ms, 2, "--frame-length");
  spec->framing = {length,
                   ToSamples(frame, frame.frame_shift_ms, 1, "--frame-shift"),
                   frame.snip_edges};
  spec->fft_size = frame.round_to_power_of_two ? 2 : length;
  while (spec->fft_size < length) spec->fft_size *= 2;
  if (spec->fft_size % 2 != 0)
    KALDI_ERR << "A frame of " << length
              << " samples, an odd number, needs --round-to-power-of-two=true.";
  if (!(frame.preemph_coeff >= 0 && frame.preemph_coeff <= 1))
    KALDI_ERR << "--preemphasis-coefficient=" << frame.preemph_coeff
              << " must be from 0 to 1.";
  if (!std::isfinite(frame.dither)) KALDI_ERR << "--dither must be finite.";
  spec->dither = frame.dither;
  spec->preemphasis = frame.preemph_coeff;
  spec->remove_dc_offset = frame.remove_dc_offset;
  spec->raw_energy = options.raw_energy;
  spec->min_log_energy = std::log(std::max(options.energy_floor, kMinEnergy));
  for (int32 i = 0; i < length; ++i)
    spec->window.push_back(
        static_cast<float>(WindowAt(frame, 2 * M_PI * i / (length - 1))));
}

void SetCommonFields(const MelFeatureOptions &options, float warp,
                     FeatureSpec *spec) {
  SetFraming(options, spec);
  MakeMelFilters(options.mel_opts, warp, spec);
}

}  // namespace

FeatureSpec::FeatureSpec(const MfccOptions &options, float vtln_warp) {
  SetCommonFields(options, vtln_warp, this);
  const int32 num_filters = options.mel_opts.num_bins;
  dim = options.num_ceps;
  if (dim < 1 || dim > num_filters)
    KALDI_ERR << "--num-ceps=" << dim
              << " must be from 1 to --num-mel-bins=" << num_filters << ".";
  const int32 c0_column = options.htk_compat ? dim - 1 : 0;
  if (options.use_energy) energy_column = c0_column;

  const double lifter = options.cepstral_lifter;
  cepstral_transform.Resize(num_filters, dim);
  for (int32 k = 0; k < dim; ++k) {
    double scale =
        std::sqrt((k == 0 && !options.htk_compat ? 1.0 : 2.0) / num_filters);
    if (lifter != 0) scale *= 1 + 0.5 * lifter * std::sin(M_PI * k / lifter);
    for (int32 i = 0; i < num_filters; ++i)
      cepstral_transform(i, (c0_column + k) % dim) = static_cast<float>(
          scale * std::cos(M_PI / num_filters * (i + 0.5) * k));
  }
}

FeatureSpec::FeatureSpec(const FbankOptions &options, float vtln_warp) {
  SetCommonFields(options, vtln_warp, this);
  use_power = options.use_power;
  use_log = options.use_log_fbank;
  dim = options.mel_opts.num_bins;
  if (!options.use_energy) return;
  energy_column = options.htk_compat ? dim : 0;
  first_mel_column = options.htk_compat ? 0 : 1;
  ++dim;
}

FeatureSpec::FeatureSpec(const PlpOptions &options, float vtln_warp) {
  SetCommonFields(options, vtln_warp, this);
  use_log = false;
  dim = options.num_ceps;
  if (options.use_energy) energy_column = options.htk_compat ? dim - 1 : 0;
  const std::vector<float> corners =
      FilterCorners(options.mel_opts, frame_opts.samp_freq / 2, vtln_warp);
  std::vector<float> centres;
  for (size_t i = 1; i + 1 < corners.size(); ++i)
    centres.push_back(MelToHertz(corners[i]));
  plp.emplace(options, centres);
}

FeatureSpec::FeatureSpec(const SpectrogramOptions &options) {
  SetFraming(options, this);
  dim = fft_size / 2 + 1;
  energy_column = 0;
}

bool FeatureSpec::NeedsResampling(float audio_samp_freq) const {
  return frame_opts.NeedsResampling(audio_samp_freq);
}

}  // namespace cortado
}  // namespace kaldi
