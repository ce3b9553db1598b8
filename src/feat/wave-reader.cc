#include "feat/wave-reader.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "feat/audio-container.h"
#include "feat/audio-decoder.h"
#include "feat/ffmpeg-decoder.h"

namespace kaldi {
inline namespace cortado {

namespace {

template <typename T>
void Deinterleave(const T *interleaved, int32 channels, int64 count,
                  T *planar) {
  for (int32 c = 0; c < channels; ++c)
    for (int64 i = 0; i < count; ++i)
      planar[c * count + i] = interleaved[i * channels + c];
}

void PutLittleEndian(std::ostream &os, uint64 value, int size) {
  for (int i = 0; i < size; ++i) os.put(static_cast<char>(value >> (8 * i)));
}

void WriteWavHeader(std::ostream &os, uint64 samp_freq, uint64 channels,
                    uint64 data_size) {
  os << "RIFF";
  PutLittleEndian(os, 36 + data_size, 4);
  os << "WAVEfmt ";
  PutLittleEndian(os, 16, 4);  // size of the format chunk
  PutLittleEndian(os, 1, 2);   // integer PCM
  PutLittleEndian(os, channels, 2);
  PutLittleEndian(os, samp_freq, 4);
  PutLittleEndian(os, samp_freq * channels * 2, 4);  // bytes a second
  PutLittleEndian(os, channels * 2, 2);              // bytes a block
  PutLittleEndian(os, 16, 2);                        // bits a sample
  os << "data";
  PutLittleEndian(os, data_size, 4);
}

}  // namespace

// Both forms hold one channel after another.
struct WaveData::Samples {
  bool is_int16 = false;
  Int16Samples integers;
  Matrix<float> floats;
  std::once_flag converted;
};

WaveData::WaveData(float samp_freq, Matrix<float> data)
    : samp_freq_(samp_freq),
      num_channels_(data.NumRows()),
      num_samples_(data.NumCols()),
      samples_(std::make_shared<Samples>()) {
  samples_->floats = std::move(data);
}

WaveData::WaveData(float samp_freq, Span<const int16> mono)
    : samp_freq_(samp_freq),
      num_channels_(1),
      num_samples_(static_cast<int64>(mono.size)),
      samples_(std::make_shared<Samples>()) {
  samples_->is_int16 = true;
  samples_->integers.assign(mono.begin(), mono.end());
}

bool WaveData::IsInt16() const { return samples_ && samples_->is_int16; }

Span<const int16> WaveData::Int16Channel(int32 channel) const {
  KALDI_ASSERT(IsInt16() && channel >= 0 && channel < num_channels_);
  return {samples_->integers.data() + channel * num_samples_,
          static_cast<size_t>(num_samples_)};
}

const Matrix<float> &WaveData::Data() const {
  static const Matrix<float> kNoAudio;
  if (!samples_) return kNoAudio;
  if (samples_->is_int16) {
    std::call_once(samples_->converted, [this] {
      samples_->floats.Resize(num_channels_, static_cast<int32>(num_samples_));
      std::copy(samples_->integers.begin(), samples_->integers.end(),
                samples_->floats.Data());
    });
  }
  return samples_->floats;
}

WaveData WaveData::Segment(int32 channel, int64 first, int64 count) const {
  KALDI_ASSERT(channel >= 0 && channel < num_channels_);
  KALDI_ASSERT(first >= 0 && count >= 0 && first + count <= num_samples_);
  if (IsInt16()) return {samp_freq_, Int16Channel(channel).Range(first, count)};
  return {samp_freq_,
          Matrix<float>(MatrixView<const float>(Channel(channel).data + first,
                                                1, static_cast<int32>(count)))};
}

void CheckNumSamples(int64 count) {
  if (count > std::numeric_limits<int32>::max())
    KALDI_ERR << "The recording has " << count
              << " samples, more than 2^31; split it.";
}

void ReadWaveInBlocks(std::istream &is,
                      const std::function<void(WaveData)> &take,
                      int64 most_samples) {
  const AudioSink sink{most_samples, [&](InterleavedAudio block) {
                         take(WaveData(std::move(block)));
                       }};
  const EncodedAudio encoded = ReadAudioContainer(is, sink);
  CheckNoAudioFollows(is);
  if (encoded.Size() == 0) return;
  const std::streampos end = encoded.rest ? is.tellg() : std::streampos();
  if (NeedsFfmpeg(encoded))
    DecodeWithFfmpeg(encoded, sink);
  else
    DecodeAudio(encoded, sink);
  if (!encoded.rest) return;
  is.clear();
  is.seekg(end);
}

void WaveData::Read(std::istream &is) {
  ReadWaveInBlocks(
      is, [this](WaveData whole) { *this = std::move(whole); },
      AudioSink::kWhole);
}

WaveData::WaveData(InterleavedAudio audio) {
  const int32 channels = audio.num_channels;
  const auto count = static_cast<int64>(
      (audio.integers.size() + audio.floats.size()) / channels);
  CheckNumSamples(count);

  auto samples = std::make_shared<Samples>();
  samples->is_int16 = audio.floats.empty();
  if (!samples->is_int16) {
    samples->floats.Resize(channels, static_cast<int32>(count));
    Deinterleave(audio.floats.data(), channels, count, samples->floats.Data());
  } else if (channels == 1) {
    samples->integers = std::move(audio.integers);
  } else {
    samples->integers.resize(count * channels);
    Deinterleave(audio.integers.data(), channels, count,
                 samples->integers.data());
  }
  samp_freq_ = static_cast<float>(audio.samp_freq);
  num_channels_ = channels;
  num_samples_ = count;
  samples_ = std::move(samples);
}

void WaveData::Write(std::ostream &os) const {
  // Readers take a size of zero, or of about 2 GiB, to mean "unknown".
  const int64 data_size = 2 * num_samples_ * num_channels_;
  if (data_size == 0)
    KALDI_ERR << "A recording without samples cannot be written; leave it out.";
  if (data_size >= 0x7ffe0000)
    KALDI_ERR << "The recording is too long for a WAV file; split it.";

  Int16Samples interleaved(num_samples_ * num_channels_);
  int64 num_clipped = 0;
  for (int32 c = 0; c < num_channels_; ++c) {
    int16 *out = interleaved.data() + c;
    if (IsInt16()) {
      const Span<const int16> samples = Int16Channel(c);
      for (size_t i = 0; i < samples.size; ++i)
        out[i * num_channels_] = samples[i];
      continue;
    }
    const Span<const float> samples = Channel(c);
    for (size_t i = 0; i < samples.size; ++i) {
      const float rounded = std::rint(samples[i]);
      const float clipped = std::min(32767.0f, std::max(-32768.0f, rounded));
      num_clipped += clipped != rounded;
      out[i * num_channels_] = static_cast<int16>(clipped);
    }
  }
  if (num_clipped > 0)
    KALDI_WARN << "Clipped " << num_clipped << " of " << interleaved.size()
               << " samples; reduce the volume.";
  WriteWavHeader(os, static_cast<uint64>(samp_freq_), num_channels_, data_size);
  os.write(reinterpret_cast<const char *>(interleaved.data()), data_size);
}

void ObjectFormat<WaveData>::Read(std::istream &is, WaveData *object) {
  object->Read(is);
}

void ObjectFormat<WaveData>::Write(std::ostream &os, bool binary,
                                   const WaveData &object) {
  if (!binary)
    KALDI_ERR << "Audio has no text form; remove ',t' from the wspecifier.";
  object.Write(os);
}

void ObjectFormat<WaveDuration>::Read(std::istream &is,
                                      WaveDuration *duration) {
  if (const std::optional<float> seconds = SkipPlainWav(is)) {
    CheckNoAudioFollows(is);
    duration->seconds = *seconds;
    return;
  }
  int64 num_samples = 0;
  ReadWaveInBlocks(is, [&](const WaveData &block) {
    num_samples += block.NumSamples();
    duration->seconds = static_cast<float>(num_samples) / block.SampFreq();
  });
}

int32 ChooseChannel(const WaveData &wave, int32 channel,
                    const std::string &key) {
  if (channel < -1 || channel >= wave.NumChannels())
    KALDI_ERR << "The audio has " << wave.NumChannels()
              << " channel(s), numbered from 0, so it has no channel "
              << channel << ".";
  if (channel == -1 && wave.NumChannels() > 1)
    KALDI_WARN << "Using only the first of the " << wave.NumChannels()
               << " channels of " << key;
  return std::max(channel, 0);
}

}  // namespace cortado
}  // namespace kaldi
