// Band-limited resampling, with a Hann-windowed sinc filter.

#pragma once

#include <vector>

#include "base/span.h"

namespace kaldi {
inline namespace cortado {

// A low-pass filter's weight for a sample `offset` samples away. `cutoff` is in
// cycles per sample, and the window spans `num_zeros` crossings on each side.
double WindowedSinc(double cutoff, int32 num_zeros, double offset);

// Gives the same samples however the input is divided into pieces.
class Resampler {
 public:
  // Throws unless both rates are whole, positive numbers.
  Resampler(float input_rate, float output_rate);
  // With a filter of one's own; `cutoff` is in Hz.
  Resampler(float input_rate, float output_rate, double cutoff,
            int32 num_zeros);

  // Appends the samples that `input` completes. `last` ends the waveform.
  void Accept(Span<const float> input, bool last, std::vector<float> *output);

 private:
  // The first input sample that an output sample depends on.
  int64 FirstInput(int64 output) const;
  const float *TapsOf(int64 output) const;

  // The filters repeat with these periods, in input and output samples.
  int32 input_period_ = 0;
  int32 output_period_ = 0;
  int32 num_taps_ = 0;
  std::vector<int32> first_inputs_;  // for each output of the period
  std::vector<float> taps_;          // likewise, num_taps_ each
  std::vector<float> pending_;
  int64 first_pending_ = 0;
  int64 num_outputs_ = 0;
};

std::vector<float> ResampleWaveform(float input_rate, Span<const float> input,
                                    float output_rate);

}  // namespace cortado
}  // namespace kaldi
