// Gathers what a decoder gives, in pieces of any size, into a sink's blocks.

#pragma once

#include "base/span.h"
#include "feat/audio-container.h"

namespace kaldi {
inline namespace cortado {

class FloatBlocks {
 public:
  FloatBlocks(int32 samp_freq, int32 num_channels, const AudioSink &sink)
      : sink_(sink), pending_{samp_freq, num_channels, {}, {}} {}

  // Throws unless these are the constructor's.
  void CheckFormat(int32 samp_freq, int32 num_channels) const;
  // Interleaved samples, as ScaleTo16Bits() takes them.
  void Append(Span<const float> samples);
  // Gives the last block, which may be empty.
  void Finish() { sink_.take(std::move(pending_)); }

 private:
  const AudioSink &sink_;
  InterleavedAudio pending_;
};

// From the scale of -1 to 1. Throws if a sample is not finite.
void ScaleTo16Bits(Span<float> samples);

}  // namespace cortado
}  // namespace kaldi
