#include "feat/audio-decoder.h"

#include <sndfile.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "base/kaldi-error.h"
#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

namespace {

// libsndfile's virtual I/O over bytes in memory.
struct MemoryFile {
  std::string_view bytes;
  sf_count_t position = 0;

  static MemoryFile &From(void *self) {
    return *static_cast<MemoryFile *>(self);
  }
  static sf_count_t Length(void *self) {
    return static_cast<sf_count_t>(From(self).bytes.size());
  }
  static sf_count_t Tell(void *self) { return From(self).position; }
  static sf_count_t Seek(sf_count_t offset, int whence, void *self) {
    const sf_count_t origin = whence == SEEK_SET   ? 0
                              : whence == SEEK_CUR ? Tell(self)
                                                   : Length(self);
    if (offset < -origin || offset > SF_COUNT_MAX - origin) return -1;
    return From(self).position = origin + offset;
  }
  static sf_count_t Read(void *out, sf_count_t count, void *self) {
    count = std::min(count, Length(self) - Tell(self));
    if (count <= 0) return 0;
    std::memcpy(out, From(self).bytes.data() + Tell(self), count);
    From(self).position += count;
    return count;
  }
};

using SoundFile = std::unique_ptr<SNDFILE, int (*)(SNDFILE *)>;

SoundFile Open(MemoryFile *file, SF_INFO *info) {
  static SF_VIRTUAL_IO io{MemoryFile::Length, MemoryFile::Seek,
                          MemoryFile::Read, nullptr, MemoryFile::Tell};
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

// Returns the samples in each channel. Memory grows with what is decoded,
// whatever the header claims.
template <typename Samples, typename ReadFunction>
sf_count_t ReadAll(SNDFILE *sound, int channels, ReadFunction read,
                   Samples *samples) {
  const sf_count_t step = DivideRoundingUp(1 << 16, channels);
  for (sf_count_t total = 0;;) {
    samples->resize((total + step) * channels);
    const sf_count_t count =
        read(sound, samples->data() + total * channels, step);
    if (sf_error(sound) != SF_ERR_NO_ERROR)
      KALDI_ERR << "The audio is truncated or damaged (" << sf_strerror(sound)
                << ") Copy or convert it again.";
    total += count;
    if (count > 0) continue;
    samples->resize(total * channels);
    return total;
  }
}

// The length of an MP3 file is only an estimate unless a tag gives it.
bool LengthIsExact(const SF_INFO &info, std::string_view file) {
  constexpr int kMpegFormat = 0x230000;  // unnamed before libsndfile 1.1
  if ((info.format & SF_FORMAT_TYPEMASK) != kMpegFormat)
    return info.frames != SF_COUNT_MAX;
  const std::string_view start = file.substr(0, 4096);
  return start.find("Xing") != std::string_view::npos ||
         start.find("Info") != std::string_view::npos;
}

}  // namespace

InterleavedAudio DecodeAudio(std::string_view file) {
  MemoryFile memory{file};
  SF_INFO info{};
  const SoundFile sound = Open(&memory, &info);
  InterleavedAudio audio{info.samplerate, info.channels, {}, {}};
  const sf_count_t count =
      FitsInt16(info.format)
          ? ReadAll(sound.get(), info.channels, sf_readf_short, &audio.integers)
          : ReadAll(sound.get(), info.channels, sf_readf_float, &audio.floats);
  if (count < info.frames && LengthIsExact(info, file))
    KALDI_ERR << "The audio is truncated: " << count
              << " samples are there of the " << info.frames
              << " that its header promises. Copy or convert it again.";
  for (float &sample : audio.floats) sample *= 32768;
  if (!AllFinite(Span<const float>(audio.floats)))
    KALDI_ERR << "The audio has infinite or NaN samples. Convert it again.";
  return audio;
}

}  // namespace cortado
}  // namespace kaldi
