#pragma once

#include <vector>

#include "feat/wave-reader.h"

namespace kaldi {
inline namespace cortado {

// In place of a channel's number.
constexpr int32 kMixOfChannels = -1;

// One channel, which must exist, or the mean of all.
inline std::vector<float> MonoSamples(const WaveData &wave, int32 channel) {
  const int32 first = channel == kMixOfChannels ? 0 : channel;
  const int32 count = channel == kMixOfChannels ? wave.NumChannels() : 1;
  std::vector<float> mono(wave.NumSamples());
  for (int32 c = first; c < first + count; ++c) {
    const Span<const float> samples = wave.Channel(c);
    for (size_t i = 0; i < mono.size(); ++i)
      mono[i] += samples[i] / static_cast<float>(count);
  }
  return mono;
}

}  // namespace cortado
}  // namespace kaldi
