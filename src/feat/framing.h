// How a waveform is cut into overlapping frames, on either device.

#pragma once

#include "base/random.h"

namespace kaldi {
inline namespace cortado {

struct Framing {
  int32 length = 0;  // samples in a frame
  int32 shift = 0;   // samples from one frame to the next
  // If false, frames are centred on each shift and overhang the ends.
  bool snip_edges = true;

  KALDI_HD int64 FirstSample(int64 frame) const {
    return frame * shift + (snip_edges ? 0 : shift / 2 - length / 2);
  }
  // The frames that end within the first `num_samples`.
  int64 NumCompleteFrames(int64 num_samples) const {
    const int64 spare = num_samples - length - FirstSample(0);
    return spare < 0 ? 0 : spare / shift + 1;
  }
  // The frames of a whole waveform.
  int64 NumFrames(int64 num_samples) const {
    return snip_edges ? NumCompleteFrames(num_samples)
                      : (num_samples + shift / 2) / shift;
  }
  // The frames that no further sample can change.
  int64 NumFramesReady(int64 num_samples, bool has_ended) const {
    const int64 all = NumFrames(num_samples),
                complete = NumCompleteFrames(num_samples);
    return has_ended || all < complete ? all : complete;
  }
};

// Mirrors an index outside a waveform back into it.
KALDI_HD inline int64 ReflectSampleIndex(int64 index, int64 num_samples) {
  while (index < 0 || index >= num_samples)
    index = index < 0 ? -index - 1 : 2 * num_samples - 1 - index;
  return index;
}

// Noise of mean 0 and variance 1: a sum of four uniform integers, which is
// nearly Gaussian, far cheaper, and the same to the bit on both devices.
KALDI_HD inline float DitherNoise(uint64 seed, uint64 position) {
  constexpr uint64 kEvenHalfWords = 0x0000ffff0000ffffULL;
  const uint64 bits = RandomBits(seed, position);
  const uint64 pairs =
      (bits & kEvenHalfWords) + ((bits >> 16) & kEvenHalfWords);
  const auto sum = static_cast<int32>((pairs & 0xffffffffU) + (pairs >> 32));
  return static_cast<float>(sum - 2 * 65535) * (1.7320508f / 65536.0f);
}

}  // namespace cortado
}  // namespace kaldi
