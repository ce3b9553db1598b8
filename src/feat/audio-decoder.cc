#include "feat/audio-decoder.h"

#include <sndfile.h>

#include <algorithm>
#include <mutex>

#include "base/kaldi-error.h"
#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

namespace {

// libsndfile's virtual I/O.
struct VirtualFile {
  const EncodedAudio &bytes;
  sf_count_t position = 0;

  static VirtualFile &From(void *self) {
    return *static_cast<VirtualFile *>(self);
  }
  static sf_count_t Length(void *self) { return From(self).bytes.Size(); }
  static sf_count_t Tell(void *self) { return From(self).position; }
  static sf_count_t Seek(sf_count_t offset, int whence, void *self) {
    const sf_count_t origin = whence == SEEK_SET   ? 0
                              : whence == SEEK_CUR ? Tell(self)
                                                   : Length(self);
    if (offset < -origin || offset > SF_COUNT_MAX - origin) return -1;
    return From(self).position = origin + offset;
  }
  static sf_count_t Read(void *out, sf_count_t count, void *self) {
    count = From(self).bytes.Read(Tell(self), count, static_cast<char *>(out));
    From(self).position += count;
    return count;
  }
};

using SoundFile = std::unique_ptr<SNDFILE, int (*)(SNDFILE *)>;

SoundFile Open(VirtualFile *file, SF_INFO *info) {
  static SF_VIRTUAL_IO io{VirtualFile::Length, VirtualFile::Seek,
                          VirtualFile::Read, nullptr, VirtualFile::Tell};
  // libsndfile keeps the reason for a failed open in a global.
  static std::mutex mutex;
  const std::lock_guard<std::mutex> lock(mutex);
  SoundFile sound(sf_open_virtual(&io, SFM_READ, info, file), sf_close);
  if (!sound)
    KALDI_ERR << "This is not audio that libsndfile can read ("
              << sf_strerror(nullptr)
              << ") Convert it to WAV, with sox or ffmpeg for instance.";
  return sound;
}

bool FitsInt16(int format) {
  switch (format & SF_FORMAT_SUBMASK) {
    case SF_FORMAT_PCM_S8:
    case SF_FORMAT_PCM_U8:
    case SF_FORMAT_PCM_16:
    case SF_FORMAT_ULAW:
    case SF_FORMAT_ALAW:
      return true;
    default:
      return false;
  }
}

// Returns the samples in each channel, fewer than `most` only at the end.
// Memory grows with what is decoded, whatever the header claims.
template <typename Samples, typename ReadFunction>
sf_count_t ReadUpTo(sf_count_t most, SNDFILE *sound, const SF_INFO &info,
                    ReadFunction read, Samples *samples) {
  const sf_count_t channels = info.channels,
                   step = DivideRoundingUp<sf_count_t>(1 << 14, channels);
  constexpr sf_count_t kMostOnTrust = 1 << 20;
  samples->reserve(
      (std::clamp<sf_count_t>(info.frames, 0, kMostOnTrust / channels) + step) *
      channels);
  for (sf_count_t total = 0;;) {
    samples->resize((total + step) * channels);
    const sf_count_t count = read(sound, samples->data() + total * channels,
                                  std::min(step, most - total));
    if (sf_error(sound) != SF_ERR_NO_ERROR)
      KALDI_ERR << "The audio is truncated or damaged (" << sf_strerror(sound)
                << ") Copy or convert it again.";
    total += count;
    if (count > 0 && total < most) continue;
    samples->resize(total * channels);
    return total;
  }
}

// The length of an MP3 file is only an estimate unless a tag gives it.
bool LengthIsExact(const SF_INFO &info, const EncodedAudio &file) {
  constexpr int kMpegFormat = 0x230000;  // unnamed before libsndfile 1.1
  if ((info.format & SF_FORMAT_TYPEMASK) != kMpegFormat)
    return info.frames != SF_COUNT_MAX;
  const std::string start = file.Bytes(0, 4096);
  return start.find("Xing") != std::string::npos ||
         start.find("Info") != std::string::npos;
}

}  // namespace

void DecodeAudio(const EncodedAudio &file, const AudioSink &sink) {
  VirtualFile input{file};
  SF_INFO info{};
  const SoundFile sound = Open(&input, &info);
  for (sf_count_t total = 0, count = sink.most_samples;
       count == sink.most_samples;) {
    InterleavedAudio block{info.samplerate, info.channels, {}, {}};
    count = FitsInt16(info.format)
                ? ReadUpTo(sink.most_samples, sound.get(), info, sf_readf_short,
                           &block.integers)
                : ReadUpTo(sink.most_samples, sound.get(), info, sf_readf_float,
                           &block.floats);
    total += count;
    if (count < sink.most_samples && total < info.frames &&
        LengthIsExact(info, file))
      KALDI_ERR << "The audio is truncated: " << total
                << " samples are there of the " << info.frames
                << " that its header promises. Copy or convert it again.";
    for (float &sample : block.floats) sample *= 32768;
    if (!AllFinite(Span<const float>(block.floats)))
      KALDI_ERR << "The audio has infinite or NaN samples. Convert it again.";
    sink.take(std::move(block));
  }
}

}  // namespace cortado
}  // namespace kaldi
