#include "feat/pitch-tracker.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "matrix/linear-algebra.h"

namespace kaldi {
inline namespace cortado {

namespace {

int32 SamplesIn(float milliseconds, const PitchOptions &options) {
  return static_cast<int32>(options.resample_freq * milliseconds / 1000);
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

}  // namespace

PitchTracker::Lags::Lags(const PitchOptions &options) {
  const double shortest = 1.0 / options.max_f0, longest = 1.0 / options.min_f0,
               rate = options.resample_freq;
  for (double lag = shortest; lag <= longest; lag *= 1.0 + options.delta_pitch)
    seconds.push_back(lag);
  first_measured = std::max(
      0, static_cast<int32>(
             std::ceil(rate * shortest - options.upsample_filter_width / 2.0)));
  last_measured =
      static_cast<int32>(rate * longest + options.upsample_filter_width / 2.0);
  interpolation.Resize(static_cast<int32>(seconds.size()),
                       last_measured - first_measured + 1);
  for (int32 i = 0; i < interpolation.NumRows(); ++i)
    for (int32 j = 0; j < interpolation.NumCols(); ++j)
      interpolation(i, j) = static_cast<float>(
          WindowedSinc(0.5, options.upsample_filter_width,
                       first_measured + j - rate * seconds[i]));
}

PitchTracker::PitchTracker(const PitchOptions &options)
    : options_(options),
      lags_(options),
      framing_{SamplesIn(options.frame_length_ms, options),
               SamplesIn(options.frame_shift_ms, options), options.snip_edges},
      windows_{framing_.length + lags_.last_measured, framing_.shift,
               options.snip_edges},
      resampler_(options.samp_freq, options.resample_freq,
                 options.lowpass_cutoff, options.lowpass_filter_width),
      costs_(lags_.seconds.size()) {}

double PitchTracker::BallastUntil(int64 end) {
  for (; num_summed_ < std::min(end, NumSamples()); ++num_summed_) {
    const double sample = signal_[num_summed_ - first_sample_];
    sum_ += sample;
    sum_of_squares_ += sample * sample;
  }
  const auto count = static_cast<double>(num_summed_);
  const double variance = sum_of_squares_ / count - std::pow(sum_ / count, 2);
  return options_.nccf_ballast * std::pow(variance * framing_.length, 2);
}

PitchTracker::Evidence PitchTracker::Correlate(int64 first_sample,
                                               double ballast,
                                               Frame *frame) const {
  std::vector<float> window(windows_.length);
  for (int64 i = std::max<int64>(first_sample, 0);
       i < std::min(first_sample + windows_.length, NumSamples()); ++i)
    window[i - first_sample] = signal_[i - first_sample_];
  const int32 length = framing_.length,
              num_lags = lags_.interpolation.NumCols();
  const float mean =
      std::accumulate(window.begin(), window.begin() + length, 0.0f) /
      static_cast<float>(length);
  for (float &sample : window) sample -= mean;
  const Span<const float> unshifted(window.data(), length);
  const double energy = Dot(unshifted, unshifted);
  Evidence evidence{std::vector<float>(num_lags), ballast, 0};
  frame->voicing.resize(num_lags);
  for (int32 i = 0; i < num_lags; ++i) {
    const Span<const float> shifted(&window[lags_.first_measured + i], length);
    const double product = Dot(unshifted, shifted),
                 energies = energy * Dot(shifted, shifted);
    if (!(energies > 0)) continue;
    frame->voicing[i] = static_cast<float>(product / std::sqrt(energies));
    evidence.correlations[i] =
        static_cast<float>(product / std::sqrt(energies + ballast));
    evidence.mean_energy_product += energies / num_lags;
  }
  return evidence;
}

// Costs are kept relative to the best, so that they stay precise in any stream.
void PitchTracker::ExtendPaths(Span<const float> correlations, Frame *frame) {
  const double jump_cost =
      options_.penalty_factor *
      std::pow(std::log1p(double{options_.delta_pitch}), 2);
  std::vector<float> at_lags(costs_.size());
  Gemv(1.0f, lags_.interpolation, kNoTrans, correlations, 0.0f, at_lags);
  std::vector<int32> &from = frame->predecessors;
  from.resize(costs_.size());
  BestPredecessors(costs_, jump_cost, from);
  const double least = *std::min_element(costs_.begin(), costs_.end());
  std::vector<double> next(costs_.size());
  for (size_t i = 0; i < next.size(); ++i) {
    const double jump = static_cast<double>(i) - from[i];
    next[i] = costs_[from[i]] - least + jump_cost * jump * jump -
              at_lags[i] * (1 - options_.soft_min_f0 * lags_.seconds[i]);
  }
  costs_.swap(next);
}

// The first frames were judged by the energy of little audio. As in Kaldi, one
// factor for each frame gives its correlations the new ballast.
void PitchTracker::TrackAgain(double ballast) {
  std::vector<Evidence> early = std::exchange(early_, {});
  if (std::all_of(early.begin(), early.end(),
                  [&](const Evidence &old) { return old.ballast == ballast; }))
    return;
  std::fill(costs_.begin(), costs_.end(), 0);
  for (size_t t = 0; t < early.size(); ++t) {
    Evidence &old = early[t];
    const double energies = old.mean_energy_product;
    const auto scale = static_cast<float>(
        energies > 0
            ? std::sqrt((energies + old.ballast) / (energies + ballast))
            : 0);
    for (float &correlation : old.correlations) correlation *= scale;
    ExtendPaths(old.correlations, &frames_[t]);
  }
}

void PitchTracker::Accept(Span<const float> samples, bool last) {
  resampler_.Accept(samples, last, &signal_);
  has_ended_ = last;
  const int64 total =
      NumSamples() < framing_.length
          ? 0
          : (last ? framing_ : windows_).NumFramesReady(NumSamples(), last);
  for (int64 t = NumFrames(); t < total; ++t) {
    const int64 first = windows_.FirstSample(t);
    const double ballast = BallastUntil(
        options_.nccf_ballast_online ? first + windows_.length : NumSamples());
    Frame &frame = frames_.emplace_back();
    Evidence evidence = Correlate(first, ballast, &frame);
    ExtendPaths(evidence.correlations, &frame);
    if (options_.nccf_ballast_online || t >= options_.recompute_frame) continue;
    early_.push_back(std::move(evidence));
    if (t + 1 == options_.recompute_frame) TrackAgain(ballast);
  }
  if (last && !early_.empty()) TrackAgain(BallastUntil(NumSamples()));
  const int64 needed =
      std::clamp(windows_.FirstSample(NumFrames()), first_sample_, num_summed_);
  signal_.erase(signal_.begin(), signal_.begin() + (needed - first_sample_));
  first_sample_ = needed;
}

// Paths never cross, so all have met once the outermost two have.
int64 PitchTracker::NumFramesReady() const {
  int64 end = NumFrames();
  if (has_ended_) return end;
  const int64 earliest =
      std::max(first_frame_, end - options_.max_frames_latency);
  for (auto low = 0, high = static_cast<int32>(costs_.size()) - 1;
       end > earliest; --end) {
    const std::vector<int32> &from =
        frames_[end - 1 - first_frame_].predecessors;
    low = from[low];
    high = from[high];
    if (low == high) break;
  }
  return end;
}

Matrix<float> PitchTracker::BestPath(int64 first, int64 end) const {
  KALDI_ASSERT(first >= first_frame_ && end <= NumFrames());
  Matrix<float> path(static_cast<int32>(end - first), 2);
  auto lag = static_cast<int32>(std::min_element(costs_.begin(), costs_.end()) -
                                costs_.begin());
  for (int64 t = NumFrames() - 1; t >= first; --t) {
    const Frame &frame = frames_[t - first_frame_];
    if (t < end) {
      float *const out = path.RowData(static_cast<int32>(t - first));
      out[0] = Dot(lags_.interpolation.Row(lag), frame.voicing);
      out[1] = static_cast<float>(1 / lags_.seconds[lag]);
    }
    lag = frame.predecessors[lag];
  }
  return path;
}

void PitchTracker::Release(int64 frame) {
  for (; early_.empty() && first_frame_ < frame; ++first_frame_)
    frames_.pop_front();
}

}  // namespace cortado
}  // namespace kaldi
