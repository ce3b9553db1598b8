// Finds where one recording ends in a stream. libsndfile cannot: it must seek,
// so it reads neither pipes nor archives, and it accepts most truncated files.

#pragma once

#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// Leaves the new elements of a vector unwritten, as they are about to be read.
template <typename T>
struct UninitializedAllocator : std::allocator<T> {
  template <typename U>
  struct rebind {
    using other = UninitializedAllocator<U>;
  };
  template <typename U>
  void construct(U * /*place*/) {}
  template <typename U, typename Value>
  void construct(U *place, Value &&value) {
    ::new (static_cast<void *>(place)) U(std::forward<Value>(value));
  }
};

using Int16Samples = std::vector<int16, UninitializedAllocator<int16>>;

// Channels are interleaved. At most one of the two vectors is filled.
struct InterleavedAudio {
  int32 samp_freq = 0;
  int32 num_channels = 0;
  Int16Samples integers;
  std::vector<float> floats;  // on the 16-bit scale
};

// Takes one recording from `is`. A 16-bit PCM WAV file needs no decoding: it
// goes straight into `audio`, and the result is empty. Of any other file, the
// bytes are returned. Throws if the file is shorter than its header says.
std::string ReadAudioContainer(std::istream &is, InterleavedAudio *audio);

// If `is` can seek, and holds a whole, uncompressed WAV file that states its
// length, passes over it and returns that in seconds. Otherwise takes nothing.
std::optional<float> SkipPlainWav(std::istream &is);

}  // namespace cortado
}  // namespace kaldi
