#include "feat/audio-decoder.h"

#include <sndfile.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "base/kaldi-error.h"
#include "feat/float-blocks.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr sf_count_t kClosingTagBytes = 128;  // ID3v1

// libsndfile's virtual I/O.
struct VirtualFile {
  // What a seek from the end finds: the true end, none, or one at kFarOff.
  enum Ending { kTrue, kHidden, kFar };
  static constexpr sf_count_t kFarOff = sf_count_t{1} << 50;

  const EncodedAudio &bytes;
  // Where the file lies among them.
  sf_count_t start = 0, end = bytes.Size();
  Ending ending = kTrue;
  sf_count_t position = 0;

  static VirtualFile &From(void *self) {
    return *static_cast<VirtualFile *>(self);
  }
  static sf_count_t Length(void *self) {
    return From(self).end - From(self).start;
  }
  static sf_count_t Tell(void *self) { return From(self).position; }
  static sf_count_t Seek(sf_count_t offset, int whence, void *self) {
    if (whence == SEEK_END && From(self).ending == kHidden) return -1;
    const sf_count_t size = From(self).ending == kFar ? kFarOff : Length(self);
    const sf_count_t origin = whence == SEEK_SET   ? 0
                              : whence == SEEK_CUR ? Tell(self)
                                                   : size;
    if (offset < -origin || offset > SF_COUNT_MAX - origin) return -1;
    return From(self).position = origin + offset;
  }
  static sf_count_t Read(void *out, sf_count_t count, void *self) {
    if (From(self).ending == kFar && Tell(self) + count == kFarOff) {
      std::fill_n(static_cast<char *>(out), count, 0);  // It has no tag.
      From(self).position = kFarOff;
      return count;
    }
    count = std::min(count, Length(self) - Tell(self));
    count = From(self).bytes.Read(From(self).start + Tell(self), count,
                                  static_cast<char *>(out));
    From(self).position += count;
    return count;
  }
};

using SoundFile = std::unique_ptr<SNDFILE, int (*)(SNDFILE *)>;

// Null, with the reason in `problem`, if it is not audio.
SoundFile TryOpen(VirtualFile *file, SF_INFO *info, std::string *problem) {
  static SF_VIRTUAL_IO io{VirtualFile::Length, VirtualFile::Seek,
                          VirtualFile::Read, nullptr, VirtualFile::Tell};
  // libsndfile keeps the reason for a failed open in a global.
  static std::mutex mutex;
  const std::lock_guard<std::mutex> lock(mutex);
  SoundFile sound(sf_open_virtual(&io, SFM_READ, info, file), sf_close);
  if (!sound) *problem = sf_strerror(nullptr);
  return sound;
}

SoundFile Open(VirtualFile *file, SF_INFO *info) {
  std::string problem;
  SoundFile sound = TryOpen(file, info, &problem);
  if (!sound)
    KALDI_ERR << "This is not audio that libsndfile can read (" << problem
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

void CheckIsWhole(sf_count_t total, const SF_INFO &info) {
  if (total < info.frames && info.frames != SF_COUNT_MAX)
    KALDI_ERR << "The audio is truncated: " << total
              << " samples are there of the " << info.frames
              << " that its header promises. Copy or convert it again.";
}

bool IsMpeg(const SF_INFO &info) {
  constexpr int kMpegFormat = 0x230000;  // unnamed before libsndfile 1.1
  return (info.format & SF_FORMAT_TYPEMASK) == kMpegFormat;
}

// libsndfile stops at an MP3's length, which it guesses from the file's size
// unless a header states it. So the size is hidden, and what follows a stated
// length is opened as another file: MP3s may be joined end to end.
// Version 1.2.2 refuses a file with neither a size nor a length, so that gets a
// vast size. A file with a length does not, since mpg123 would print a warning.
class MpegDecoder {
 public:
  MpegDecoder(const EncodedAudio &file, const SF_INFO &info,
              const AudioSink &sink)
      : file_(file), blocks_(info.samplerate, info.channels, sink) {}

  void Run() {
    // A tag may end a part, and a few frames of padding may be unread.
    constexpr sf_count_t kMostPaddingBytes = 4096;
    sf_count_t done = 0;
    while (DecodePart(done, &done) ||
           DecodePart(done + kClosingTagBytes, &done)) {
    }
    if (done == 0)
      KALDI_ERR << "libsndfile cannot decode this MP3 file. Convert it to WAV, "
                   "with sox or ffmpeg for instance.";
    if (file_.Size() - done > kMostPaddingBytes)
      KALDI_WARN << "The last " << file_.Size() - done
                 << " bytes of an MP3 file are tags, or audio that cannot be "
                    "decoded; they are left out.";
    blocks_.Finish();
  }

 private:
  // False if no part begins there.
  bool DecodePart(sf_count_t start, sf_count_t *end) {
    if (start >= file_.Size()) return false;
    VirtualFile input{file_, start};
    input.ending = VirtualFile::kHidden;
    SF_INFO info{};
    std::string problem;
    SoundFile sound = TryOpen(&input, &info, &problem);
    if (!sound) {
      input.ending = VirtualFile::kFar;
      input.position = 0;
      info = {};
      sound = TryOpen(&input, &info, &problem);
      info.frames = SF_COUNT_MAX;
    }
    if (!sound || !IsMpeg(info)) return false;
    blocks_.CheckFormat(info.samplerate, info.channels);
    constexpr sf_count_t kStep = 1 << 16, kMostPadding = 2 * 1152;
    sf_count_t total = 0;
    std::vector<float> samples;
    for (sf_count_t count = kStep; count == kStep;) {
      count = ReadUpTo(kStep, sound.get(), info, sf_readf_float, &samples);
      total += count;
      const bool is_padding =
          start > 0 && info.frames == SF_COUNT_MAX && total <= kMostPadding;
      if (!is_padding) blocks_.Append(samples);
    }
    CheckIsWhole(total, info);
    *end = start + std::max<sf_count_t>(input.position, 1);
    return true;
  }

  const EncodedAudio &file_;
  FloatBlocks blocks_;
};

void DecodeOggChain(const EncodedAudio &file, const AudioSink &sink) {
  std::optional<FloatBlocks> blocks;
  sf_count_t start = 0;
  for (const sf_count_t end : file.chain_ends) {
    VirtualFile input{file, std::exchange(start, end), end};
    SF_INFO info{};
    const SoundFile sound = Open(&input, &info);
    if (!blocks) blocks.emplace(info.samplerate, info.channels, sink);
    blocks->CheckFormat(info.samplerate, info.channels);
    constexpr sf_count_t kStep = 1 << 16;
    sf_count_t total = 0;
    std::vector<float> samples;
    for (sf_count_t count = kStep; count == kStep; total += count) {
      count = ReadUpTo(kStep, sound.get(), info, sf_readf_float, &samples);
      blocks->Append(samples);
    }
    CheckIsWhole(total, info);
  }
  blocks->Finish();
}

// Some taggers end a FLAC file as they do an MP3, and its decoder calls that
// damage.
bool IsFlacWithClosingTag(const EncodedAudio &file, const SF_INFO &info) {
  const sf_count_t tag = file.Size() - kClosingTagBytes;
  return (info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC && tag > 0 &&
         file.Bytes(tag, 3) == "TAG";
}

}  // namespace

void DecodeAudio(const EncodedAudio &file, const AudioSink &sink) {
  if (file.chain_ends.size() > 1) return DecodeOggChain(file, sink);
  VirtualFile input{file};
  SF_INFO info{};
  SoundFile sound = Open(&input, &info);
  if (IsFlacWithClosingTag(file, info)) {
    sound.reset();
    input.end -= kClosingTagBytes;
    input.position = 0;
    info = {};
    sound = Open(&input, &info);
  }
  if (IsMpeg(info)) return MpegDecoder(file, info, sink).Run();
  for (sf_count_t total = 0, count = sink.most_samples;
       count == sink.most_samples;) {
    InterleavedAudio block{info.samplerate, info.channels, {}, {}};
    count = FitsInt16(info.format)
                ? ReadUpTo(sink.most_samples, sound.get(), info, sf_readf_short,
                           &block.integers)
                : ReadUpTo(sink.most_samples, sound.get(), info, sf_readf_float,
                           &block.floats);
    total += count;
    if (count < sink.most_samples) CheckIsWhole(total, info);
    ScaleTo16Bits(block.floats);
    sink.take(std::move(block));
  }
}

}  // namespace cortado
}  // namespace kaldi
