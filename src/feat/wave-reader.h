// Audio in any format that libsndfile reads, or in MP4 or Matroska, on the
// scale of 16-bit samples.

#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "matrix/kaldi-matrix.h"
#include "util/object-format.h"

namespace kaldi {
inline namespace cortado {

struct InterleavedAudio;

// One recording. The samples never change and copies share them, so any number
// of threads may use it.
class WaveData {
 public:
  WaveData() = default;
  // One row for each channel.
  WaveData(float samp_freq, Matrix<float> data);
  WaveData(float samp_freq, Span<const int16> mono);
  explicit WaveData(InterleavedAudio audio);

  float SampFreq() const { return samp_freq_; }
  int32 NumChannels() const { return num_channels_; }
  // In each channel.
  int64 NumSamples() const { return num_samples_; }
  // In seconds.
  float Duration() const {
    return num_samples_ ? num_samples_ / samp_freq_ : 0;
  }

  // Whether the samples are held as 16-bit integers, which Int16Channel() then
  // gives without conversion.
  bool IsInt16() const;
  Span<const int16> Int16Channel(int32 channel) const;
  // Both convert 16-bit samples on first use.
  Span<const float> Channel(int32 channel) const { return Data().Row(channel); }
  const Matrix<float> &Data() const;

  // Samples `first` to `first + count - 1` of one channel.
  WaveData Segment(int32 channel, int64 first, int64 count) const;

  // Leaves `is` after a WAV or SPHERE file that states its length, so these can
  // be archived; anything else extends to the end. Throws if it is cut short.
  void Read(std::istream &is);
  // As a 16-bit WAV file, with a warning if samples are clipped.
  void Write(std::ostream &os) const;

 private:
  struct Samples;
  float samp_freq_ = 0;
  int32 num_channels_ = 0;
  int64 num_samples_ = 0;
  std::shared_ptr<Samples> samples_;
};

// WaveData::Read() for a recording of any length: `take` gets it in at least
// one block, of up to `most_samples` in each channel. An error may come after
// some.
void ReadWaveInBlocks(std::istream &is,
                      const std::function<void(WaveData)> &take,
                      int64 most_samples = int64{1} << 20);

// Throws if a WaveData cannot have so many in a channel.
void CheckNumSamples(int64 count);

KALDI_DECLARE_OBJECT_FORMAT(WaveData);
// What code written for Kaldi gives its table readers.
using WaveHolder = WaveData;

// Read in place of a WaveData, this decodes the samples only if it must.
struct WaveDuration {
  float seconds = 0;
};

template <>
struct ObjectFormat<WaveDuration> {
  static void Read(std::istream &is, WaveDuration *duration);
};

// Applies a --channel flag, where -1 means the first, with a warning that names
// `key` if there are more. Throws if `wave` has no such channel.
int32 ChooseChannel(const WaveData &wave, int32 channel,
                    const std::string &key);

}  // namespace cortado
}  // namespace kaldi
