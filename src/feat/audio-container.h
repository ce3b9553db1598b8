// Finds where one recording ends in a stream. libsndfile cannot: it must seek,
// so it reads neither pipes nor archives, and it accepts most truncated files.

#pragma once

#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "base/uninitialized-allocator.h"
#include "feat/encoded-audio.h"

namespace kaldi {
inline namespace cortado {

using Int16Samples = UninitializedVector<int16>;

// Channels are interleaved. At most one of the two vectors is filled.
struct InterleavedAudio {
  int32 samp_freq = 0;
  int32 num_channels = 0;
  Int16Samples integers;
  std::vector<float> floats;  // on the 16-bit scale
};

// Where a recording's samples go, in at least one block.
struct AudioSink {
  static constexpr int64 kWhole = int64{1} << 40;

  // In each channel of a block.
  int64 most_samples;
  std::function<void(InterleavedAudio)> take;
};

// Takes one recording from `is`. A 16-bit PCM WAV file needs no decoding: it
// goes straight to `sink`, and the result is empty. Of any other file, the
// bytes are returned. Throws if the file is shorter than its header says.
EncodedAudio ReadAudioContainer(std::istream &is, const AudioSink &sink);

// Call it after a recording. If HoldsOneObject(is), this takes a few bytes, and
// throws if they begin another.
void CheckNoAudioFollows(std::istream &is);

// If `is` can seek, and holds a whole, uncompressed WAV file that states its
// length, passes over it and returns that in seconds. Otherwise takes nothing.
std::optional<float> SkipPlainWav(std::istream &is);

}  // namespace cortado
}  // namespace kaldi
