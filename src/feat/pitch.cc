#include "feat/pitch.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "feat/feature-transforms.h"
#include "feat/resample.h"
#include "matrix/linear-algebra.h"

namespace kaldi {
inline namespace cortado {

namespace {

// The candidates, and how their correlations follow from those at whole
// samples.
struct Lags {
  std::vector<double> seconds;
  int32 first_measured, last_measured;
  Matrix<float> interpolation;

  explicit Lags(const PitchOptions &options) {
    const double shortest = 1.0 / options.max_f0,
                 longest = 1.0 / options.min_f0, rate = options.resample_freq;
    for (double lag = shortest; lag <= longest;
         lag *= 1.0 + options.delta_pitch)
      seconds.push_back(lag);
    first_measured = std::max(
        0, static_cast<int32>(std::ceil(rate * shortest -
                                        options.upsample_filter_width / 2.0)));
    last_measured = static_cast<int32>(rate * longest +
                                       options.upsample_filter_width / 2.0);
    interpolation.Resize(static_cast<int32>(seconds.size()),
                         last_measured - first_measured + 1);
    for (int32 i = 0; i < interpolation.NumRows(); ++i)
      for (int32 j = 0; j < interpolation.NumCols(); ++j)
        interpolation(i, j) = static_cast<float>(
            WindowedSinc(0.5, options.upsample_filter_width,
                         first_measured + j - rate * seconds[i]));
  }
};

// Of a frame with its shifts. The ballast draws quiet frames towards zero.
void Correlate(std::vector<float> window, int32 length, int32 first_lag,
               double ballast, Span<float> with_ballast, Span<float> plain) {
  const float mean =
      std::accumulate(window.begin(), window.begin() + length, 0.0f) /
      static_cast<float>(length);
  for (float &sample : window) sample -= mean;
  const Span<const float> frame(window.data(), length);
  const double energy = Dot(frame, frame);
  for (size_t i = 0; i < plain.size; ++i) {
    const Span<const float> shifted(&window[first_lag + i], length);
    const double product = Dot(frame, shifted),
                 energies = energy * Dot(shifted, shifted);
    plain[i] =
        energies > 0 ? static_cast<float>(product / std::sqrt(energies)) : 0;
    with_ballast[i] =
        energies > 0
            ? static_cast<float>(product / std::sqrt(energies + ballast))
            : 0;
  }
}

// For each i, the j with the least costs[j] + weight * (i - j)^2. They come
// from the lower envelope of those parabolas (Felzenszwalb and Huttenlocher,
// 2012).
void BestPredecessors(const std::vector<double> &costs, double weight,
                      Span<int32> best) {
  std::vector<std::pair<int32, double>> envelope{
      {0, -INFINITY}};  // a parabola, and where it takes over
  for (int32 j = 1; j < static_cast<int32>(costs.size()); ++j) {
    const auto crossing = [&](int32 k) {
      return (j + k + (costs[j] - costs[k]) / (weight * (j - k))) / 2;
    };
    while (envelope.size() > 1 &&
           crossing(envelope.back().first) <= envelope.back().second)
      envelope.pop_back();
    envelope.emplace_back(j, crossing(envelope.back().first));
  }
  for (size_t i = 0, piece = 0; i < best.size; ++i) {
    while (piece + 1 < envelope.size() &&
           envelope[piece + 1].second < static_cast<double>(i))
      ++piece;
    best[i] = envelope[piece].first;
  }
}

float ProbabilityOfVoicing(float correlation) {
  const float n = std::min(std::abs(correlation), 1.0f);
  const float log_odds = -5.2f + 5.4f * std::exp(7.5f * (n - 1)) + 4.8f * n -
                         2 * std::exp(-10 * n) + 4.2f * std::exp(20 * (n - 1));
  return 1 / (1 + std::exp(-log_odds));
}

}  // namespace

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
  const char *remedy = "pitch is tracked over whole utterances";
  options->RegisterUnsupported("frames-per-chunk", 0, remedy);
  options->RegisterUnsupported("simulate-first-pass-online", false, remedy);
  options->RegisterUnsupported("nccf-ballast-online", false, remedy);
  options->RegisterUnsupported("preemphasis-coefficient", 0.0, "remove it");
  // These act only on audio that arrives in chunks.
  options->RegisterIgnored("max-frames-latency", 0);
  options->RegisterIgnored("recompute-frame", 500);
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
}

Matrix<float> ComputePitch(const PitchOptions &options,
                           Span<const float> samples) {
  options.Check();
  std::vector<float> signal;
  Resampler(options.samp_freq, options.resample_freq, options.lowpass_cutoff,
            options.lowpass_filter_width)
      .Accept(samples, true, &signal);
  const auto size = static_cast<int64>(signal.size());
  const auto length = static_cast<int32>(options.resample_freq *
                                         options.frame_length_ms / 1000);
  const auto shift =
      static_cast<int32>(options.resample_freq * options.frame_shift_ms / 1000);
  const auto num_frames =
      static_cast<int32>(size < length        ? 0
                         : options.snip_edges ? (size - length) / shift + 1
                                              : (size + shift / 2) / shift);
  if (num_frames == 0) return {};

  const double mean = std::accumulate(signal.begin(), signal.end(), 0.0) /
                      static_cast<double>(size);
  const double variance =
      std::inner_product(signal.begin(), signal.end(), signal.begin(), 0.0) /
          static_cast<double>(size) -
      mean * mean;
  const double ballast = options.nccf_ballast * std::pow(variance * length, 2);
  const double jump_cost = options.penalty_factor *
                           std::pow(std::log1p(double{options.delta_pitch}), 2);
  const Lags lags(options);
  const size_t num_lags = lags.seconds.size();
  Matrix<float> voicing(num_frames, lags.interpolation.NumCols());
  std::vector<int32> predecessors(num_frames * num_lags);
  std::vector<double> costs(num_lags), next_costs(num_lags);
  std::vector<float> window(length + lags.last_measured),
      measured(voicing.NumCols()), correlations(num_lags);
  for (int32 t = 0; t < num_frames; ++t) {
    int64 position = int64{t} * shift +
                     (options.snip_edges
                          ? 0
                          : shift / 2 - static_cast<int64>(window.size()) / 2);
    for (float &sample : window) {
      sample = position >= 0 && position < size ? signal[position] : 0;
      ++position;
    }
    Correlate(window, length, lags.first_measured, ballast, measured,
              voicing.Row(t));
    Gemv(1.0f, lags.interpolation, kNoTrans, measured, 0.0f, correlations);
    const Span<int32> from(&predecessors[t * num_lags], num_lags);
    BestPredecessors(costs, jump_cost, from);
    for (size_t i = 0; i < num_lags; ++i) {
      const double jump = static_cast<double>(i) - from[i];
      next_costs[i] =
          costs[from[i]] + jump_cost * jump * jump -
          correlations[i] * (1 - options.soft_min_f0 * lags.seconds[i]);
    }
    costs.swap(next_costs);
  }

  Matrix<float> result(num_frames, 2);
  auto lag = static_cast<int32>(std::min_element(costs.begin(), costs.end()) -
                                costs.begin());
  for (int32 t = num_frames - 1; t >= 0;
       lag = predecessors[t-- * num_lags + lag]) {
    result(t, 0) = Dot(lags.interpolation.Row(lag), voicing.Row(t));
    result(t, 1) = static_cast<float>(1 / lags.seconds[lag]);
  }
  return result;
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

Matrix<float> ProcessPitch(const ProcessPitchOptions &options,
                           MatrixView<const float> pitch, Rng *rng) {
  constexpr int32 kLongestDelay = 10000;
  const int32 dim = int32{options.add_pov_feature} +
                    options.add_normalized_log_pitch + options.add_delta_pitch +
                    options.add_raw_log_pitch;
  if (dim == 0 ||
      std::min({options.delay, options.normalization_left_context,
                options.normalization_right_context}) < 0 ||
      options.delay > kLongestDelay)
    KALDI_ERR << "Choose at least one output, contexts of 0 or more, and a "
                 "--delay of 0 to "
              << kLongestDelay << '.';
  const DeltaFeaturesOptions slope{1, options.delta_window};
  slope.Check();
  if (pitch.rows == 0) return {};
  Matrix<float> log_pitch(pitch.rows, 1);
  std::vector<double> weights_before{0}, sums_before{0};
  for (int32 t = 0; t < pitch.rows; ++t) {
    if (pitch.cols != 2 || !(pitch(t, 1) > 0))
      KALDI_ERR << "This is not the output of compute-kaldi-pitch-feats, which "
                   "has two columns.";
    log_pitch(t, 0) = std::log(pitch(t, 1));
    const double weight = ProbabilityOfVoicing(pitch(t, 0));
    weights_before.push_back(weights_before.back() + weight);
    sums_before.push_back(sums_before.back() + weight * log_pitch(t, 0));
  }
  const Matrix<float> deltas = ComputeDeltas(slope, log_pitch);
  Matrix<float> result(pitch.rows + options.delay, dim);
  for (int32 t = 0; t < pitch.rows; ++t) {
    float *out = result.RowData(t + options.delay);
    const int32 first = t - std::min(t, options.normalization_left_context),
                end = t + 1 +
                      std::min(pitch.rows - t - 1,
                               options.normalization_right_context);
    const auto average =
        static_cast<float>((sums_before[end] - sums_before[first]) /
                           (weights_before[end] - weights_before[first]));
    if (options.add_pov_feature)
      *out++ =
          options.pov_scale *
              (std::pow(1.0001f - std::clamp(pitch(t, 0), -1.0f, 1.0f), 0.15f) -
               1) +
          options.pov_offset;
    if (options.add_normalized_log_pitch)
      *out++ = options.pitch_scale * (log_pitch(t, 0) - average);
    if (options.add_delta_pitch)
      *out++ = options.delta_pitch_scale *
               (deltas(t, 1) + options.delta_pitch_noise_stddev * rng->Gauss());
    if (options.add_raw_log_pitch) *out = log_pitch(t, 0);
  }
  for (int32 t = 0; t < options.delay; ++t)
    std::copy_n(result.RowData(options.delay), dim, result.RowData(t));
  return result;
}

}  // namespace cortado
}  // namespace kaldi
