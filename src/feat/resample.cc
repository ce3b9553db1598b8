#include "feat/resample.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

// On each side of the filter's centre.
constexpr int32 kZeroCrossings = 6;
// Of the lower Nyquist frequency.
constexpr double kPassBand = 0.99;

int32 WholeRate(float rate) {
  if (!(rate >= 1 && rate <= 1e6f && rate == std::floor(rate)))
    KALDI_ERR << "Cannot resample at " << rate
              << " Hz; rates must be whole numbers from 1 to 1000000.";
  return static_cast<int32>(rate);
}

}  // namespace

double WindowedSinc(double cutoff, int32 num_zeros, double offset) {
  const double phase = 2 * M_PI * cutoff * offset;
  if (std::abs(phase) >= M_PI * num_zeros) return 0;
  const double sinc = phase == 0 ? 1 : std::sin(phase) / phase;
  return cutoff * sinc * (1 + std::cos(phase / num_zeros));
}

Resampler::Resampler(float input_rate, float output_rate)
    : Resampler(input_rate, output_rate,
                kPassBand * 0.5 * std::min(input_rate, output_rate),
                kZeroCrossings) {}

Resampler::Resampler(float input_rate, float output_rate, double cutoff,
                     int32 num_zeros) {
  const int32 common = std::gcd(WholeRate(input_rate), WholeRate(output_rate));
  input_period_ = WholeRate(input_rate) / common;
  output_period_ = WholeRate(output_rate) / common;
  cutoff /= input_rate;
  const double reach = num_zeros / (2 * cutoff);
  num_taps_ = static_cast<int32>(2 * reach) + 1;
  for (int32 i = 0; i < output_period_; ++i) {
    const double centre =
        static_cast<double>(i) * input_period_ / output_period_;
    first_inputs_.push_back(static_cast<int32>(std::ceil(centre - reach)));
    for (int32 tap = 0; tap < num_taps_; ++tap)
      taps_.push_back(static_cast<float>(
          WindowedSinc(cutoff, num_zeros, first_inputs_[i] + tap - centre)));
  }
  // Silence stands before the waveform.
  first_pending_ = first_inputs_[0];
  pending_.resize(-first_pending_);
}

int64 Resampler::FirstInput(int64 output) const {
  return output / output_period_ * input_period_ +
         first_inputs_[output % output_period_];
}

const float *Resampler::TapsOf(int64 output) const {
  return &taps_[output % output_period_ * num_taps_];
}

void Resampler::Accept(Span<const float> input, bool last,
                       std::vector<float> *output) {
  pending_.insert(pending_.end(), input.begin(), input.end());
  const int64 num_inputs = first_pending_ + static_cast<int64>(pending_.size());
  const int64 total =
      DivideRoundingUp<int64>(num_inputs * output_period_, input_period_);
  if (last) pending_.resize(pending_.size() + num_taps_);
  // An output's taps are summed in order, so a lone sum waits on each addition.
  // Outputs a period apart have the same taps, and are summed side by side.
  constexpr int32 kAtOnce = 8;
  if (output->empty()) output->reserve(total - num_outputs_);
  const int64 block = int64{kAtOnce} * output_period_;
  for (; num_outputs_ + block <= total &&
         FirstInput(num_outputs_ + block - 1) + num_taps_ <= num_inputs;
       num_outputs_ += block) {
    output->resize(output->size() + block);
    float *const out = &output->back() + 1 - block;
    for (int32 i = 0; i < output_period_; ++i) {
      const float *taps = TapsOf(num_outputs_ + i),
                  *in =
                      &pending_[FirstInput(num_outputs_ + i) - first_pending_];
      float sums[kAtOnce] = {};
      for (int32 tap = 0; tap < num_taps_; ++tap) {
#pragma GCC unroll kAtOnce
        for (int64 k = 0; k < kAtOnce; ++k)
          sums[k] += taps[tap] * in[k * input_period_ + tap];
      }
      for (int64 k = 0; k < kAtOnce; ++k) out[k * output_period_ + i] = sums[k];
    }
  }
  for (; num_outputs_ < total; ++num_outputs_) {
    const int64 first = FirstInput(num_outputs_);
    if (!last && first + num_taps_ > num_inputs) break;
    const float *taps = TapsOf(num_outputs_);
    output->push_back(std::inner_product(
        taps, taps + num_taps_, &pending_[first - first_pending_], 0.0f));
  }
  const int64 first_needed = std::min(FirstInput(num_outputs_), num_inputs);
  pending_.erase(pending_.begin(),
                 pending_.begin() + (first_needed - first_pending_));
  first_pending_ = first_needed;
}

std::vector<float> ResampleWaveform(float input_rate, Span<const float> input,
                                    float output_rate) {
  std::vector<float> output;
  Resampler(input_rate, output_rate).Accept(input, true, &output);
  return output;
}

}  // namespace cortado
}  // namespace kaldi
