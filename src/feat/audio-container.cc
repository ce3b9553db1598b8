#include "feat/audio-container.h"

#include <algorithm>
#include <cstring>
#include <istream>
#include <string_view>

#include "base/io-funcs.h"
#include "base/kaldi-error.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr size_t kUntilEnd = ~size_t{0};

uint64 LittleEndian(std::string_view bytes, size_t offset, int size) {
  uint64 value = 0;
  for (int i = size - 1; i >= 0; --i)
    value = value << 8 | static_cast<uint8>(bytes[offset + i]);
  return value;
}

uint64 BigEndian32(std::string_view bytes, size_t offset) {
  return __builtin_bswap32(static_cast<uint32>(LittleEndian(bytes, offset, 4)));
}

[[noreturn]] void FailTruncated(uint64 found, uint64 promised) {
  KALDI_ERR << "The audio is truncated: " << found << " bytes are there of the "
            << promised
            << " that its header promises. Copy or convert it again.";
}

// Appends up to `size` bytes, growing `buffer` only as they arrive. Returns how
// many there were; a final part of an element is dropped.
template <typename Buffer>
size_t AppendUpTo(std::istream &is, size_t size, Buffer *buffer) {
  constexpr size_t kElement = sizeof(typename Buffer::value_type);
  const size_t first_step =
      size == kUntilEnd ? 1 << 18 : BytesToExpect(is, size);
  const size_t start = buffer->size();
  size_t done = 0;
  while (done < size && is) {
    const size_t step = std::min(size - done, std::max(first_step, done));
    buffer->resize(start + DivideRoundingUp(done + step, kElement));
    is.read(reinterpret_cast<char *>(buffer->data() + start) + done,
            static_cast<std::streamsize>(step));
    done += is.gcount();
  }
  buffer->resize(start + done / kElement);
  if (!is.bad()) is.clear();
  return done;
}

template <typename Buffer>
void AppendExactly(std::istream &is, size_t size, Buffer *buffer) {
  const size_t found = AppendUpTo(is, size, buffer);
  if (size != kUntilEnd && found < size) FailTruncated(found, size);
}

void AppendHeader(std::istream &is, size_t size, std::string *file) {
  if (AppendUpTo(is, size, file) < size)
    KALDI_ERR << "The audio ends inside its header, after " << file->size()
              << " bytes. Copy or convert it again.";
}

struct WavHeader {
  uint64 format = 0;  // 1 is integer PCM
  uint64 channels = 0;
  uint64 samp_freq = 0;
  uint64 block_size = 0;
  uint64 bits = 0;
  uint64 data_size = 0;
};

// Continues `file`, which holds the first 12 bytes, up to the first sample.
WavHeader ReadWavHeader(std::istream &is, std::string *file) {
  constexpr uint64 kExtensibleFormat = 0xfffe;
  WavHeader header;
  for (;;) {
    AppendHeader(is, 8, file);
    const size_t body = file->size();
    const std::string id = file->substr(body - 8, 4);
    const uint64 size = LittleEndian(*file, body - 4, 4);
    if (id == "data") {
      header.data_size = size;
      return header;
    }
    AppendHeader(is, size, file);
    // Odd chunks are padded, though some writers forget.
    if (size % 2 == 1)
      file->push_back(is.peek() < '!' ? static_cast<char>(is.get()) : '\0');
    if (id != "fmt " || size < 16) continue;
    header.format = LittleEndian(*file, body, 2);
    header.channels = LittleEndian(*file, body + 2, 2);
    header.samp_freq = LittleEndian(*file, body + 4, 4);
    header.block_size = LittleEndian(*file, body + 12, 2);
    header.bits = LittleEndian(*file, body + 14, 2);
    if (header.format == kExtensibleFormat && size >= 26)
      header.format = LittleEndian(*file, body + 24, 2);
  }
}

// What writers that cannot seek put in place of a size: zero, or about 2 or
// 4 GiB, sometimes rounded to whole blocks.
bool IsPlaceholderSize(uint64 size) {
  return size == 0 || (size >= 0x7ffe0000 && size <= 0x80000000) ||
         size >= 0xfffe0000;
}

// Samples that run to the end of the input must not swallow archive entries.
void CheckNoFurtherRecording(std::string_view samples) {
  for (size_t at = samples.find(" RIFF");
       at != std::string_view::npos && at + 13 <= samples.size();
       at = samples.find(" RIFF", at + 1)) {
    if (samples.substr(at + 9, 4) == "WAVE")
      KALDI_ERR
          << "This WAV file does not state its length, yet another follows "
             "it. Make the archive with wav-copy.";
  }
}

void StoreLittleEndian32(uint64 value, size_t offset, std::string *file) {
  for (int i = 0; i < 4; ++i)
    (*file)[offset + i] = static_cast<char>(value >> (8 * i));
}

// Tags may follow the samples, which end `done` bytes into the file.
void SkipTags(std::istream &is, uint64 riff_size, uint64 done) {
  if (!IsPlaceholderSize(riff_size) && riff_size + 8 > done)
    is.ignore(static_cast<std::streamsize>(riff_size + 8 - done));
}

bool IsWav(std::string_view first_12_bytes) {
  return StartsWith(first_12_bytes, "RIFF") && EndsWith(first_12_bytes, "WAVE");
}

std::string ReadWav(std::istream &is, std::string file,
                    InterleavedAudio *audio) {
  const WavHeader header = ReadWavHeader(is, &file);
  if (header.channels == 0 || header.samp_freq == 0 ||
      header.samp_freq > 1U << 30)
    KALDI_ERR << "The WAV header gives " << header.channels << " channels at "
              << header.samp_freq << " Hz. Convert the audio again.";
  const size_t header_size = file.size();
  const uint64 riff_size = LittleEndian(file, 4, 4);
  const bool streamed = IsPlaceholderSize(header.data_size);
  const size_t size = streamed ? kUntilEnd : header.data_size;
  if (header.format == 1 && header.bits == 16 &&
      header.block_size == 2 * header.channels) {
    audio->samp_freq = static_cast<int32>(header.samp_freq);
    audio->num_channels = static_cast<int32>(header.channels);
    AppendExactly(is, size, &audio->integers);
    if (streamed)
      CheckNoFurtherRecording(
          {reinterpret_cast<const char *>(audio->integers.data()),
           2 * audio->integers.size()});
    file.clear();
  } else {
    AppendExactly(is, size, &file);
    if (streamed)
      CheckNoFurtherRecording(std::string_view(file).substr(header_size));
    StoreLittleEndian32(file.size() - 8, 4, &file);
    StoreLittleEndian32(file.size() - header_size, header_size - 4, &file);
  }
  if (!streamed) SkipTags(is, riff_size, header_size + size);
  return file;
}

// The value of a header line such as "sample_count -i 8000", or `fallback`.
int64 SphereField(const std::vector<std::string> &words, std::string_view name,
                  int64 fallback) {
  const auto field = std::find(words.begin(), words.end(), name);
  int64 value = 0;
  return words.end() - field > 2 && ParseNumber(field[2], &value) && value >= 0
             ? value
             : fallback;
}

std::string ReadSphere(std::istream &is, std::string file) {
  AppendHeader(is, 4, &file);
  int32 header_size = 0;
  if (!ParseNumber(std::string_view(file).substr(8, 8), &header_size) ||
      header_size < 16)
    KALDI_ERR
        << "The SPHERE header does not give its size. Copy the file again.";
  AppendHeader(is, header_size - file.size(), &file);
  if (file.find("embedded-") != std::string::npos)
    KALDI_ERR << "This SPHERE file is compressed. Read it through a command: "
                 "'sph2pipe -f wav FILE |'.";
  const std::vector<std::string> words = Split(file);
  const int64 count = SphereField(words, "sample_count", 0);
  const uint64 size = static_cast<uint64>(count) *
                      SphereField(words, "channel_count", 1) *
                      SphereField(words, "sample_n_bytes", 1);
  AppendExactly(is, count > 0 ? size : kUntilEnd, &file);
  return file;
}

void CheckOggIsComplete(std::string_view file) {
  constexpr size_t kPageHeader = 27;
  constexpr uint64 kLastPageFlag = 4;
  size_t at = 0;
  bool ended = false;
  while (at + kPageHeader <= file.size() && file.substr(at, 4) == "OggS") {
    ended = (LittleEndian(file, at + 5, 1) & kLastPageFlag) != 0;
    const size_t segments = LittleEndian(file, at + 26, 1);
    const std::string_view sizes = file.substr(at + kPageHeader, segments);
    at += kPageHeader + segments;
    for (const char size : sizes) at += static_cast<uint8>(size);
  }
  if (at > file.size() || !ended)
    KALDI_ERR
        << "The Ogg stream is truncated or damaged: its last page is missing. "
           "Copy or convert it again.";
}

// The size that an AIFF, RIFX, AU, RF64 or Wave64 header gives; otherwise 0.
uint64 StatedFileSize(std::string_view file) {
  if (file.size() < 28) return 0;
  const std::string_view magic = file.substr(0, 4);
  if (magic == "FORM" || magic == "RIFX" || magic == ".snd") {
    const bool is_au = magic == ".snd";
    const uint64 size = BigEndian32(file, is_au ? 8 : 4);
    // One byte less, for writers that count a pad byte and leave it out.
    return size >= 0x7f000000 ? 0 : size + (is_au ? BigEndian32(file, 4) : 7);
  }
  const uint64 size = magic == "RF64"   ? LittleEndian(file, 20, 8)
                      : magic == "riff" ? LittleEndian(file, 16, 8)
                                        : 0;
  return size >> 62 ? 0 : size;
}

}  // namespace

std::string ReadAudioContainer(std::istream &is, InterleavedAudio *audio) {
  std::string file;
  if (is.peek() == std::istream::traits_type::eof())
    KALDI_ERR << "The audio is empty (0 bytes). Check the file or command that "
                 "supplies it.";
  AppendHeader(is, 12, &file);
  if (IsWav(file)) return ReadWav(is, std::move(file), audio);
  if (StartsWith(file, "NIST_1A")) return ReadSphere(is, std::move(file));
  AppendUpTo(is, kUntilEnd, &file);
  if (StartsWith(file, "OggS")) CheckOggIsComplete(file);
  if (StatedFileSize(file) > file.size())
    FailTruncated(file.size(), StatedFileSize(file));
  return file;
}

std::optional<float> SkipPlainWav(std::istream &is) {
  constexpr uint64 kIntegerFormat = 1, kFloatFormat = 3;
  const std::streampos start = is.tellg();
  if (start < 0) return std::nullopt;
  std::string file;
  if (AppendUpTo(is, 12, &file) == 12 && IsWav(file)) {
    const WavHeader header = ReadWavHeader(is, &file);
    if ((header.format == kIntegerFormat || header.format == kFloatFormat) &&
        header.samp_freq > 0 && header.block_size > 0 &&
        8 * header.block_size == header.bits * header.channels &&
        !IsPlaceholderSize(header.data_size) &&
        is.seekg(static_cast<std::streamoff>(header.data_size - 1),
                 std::ios::cur) &&
        is.get() != std::istream::traits_type::eof()) {
      SkipTags(is, LittleEndian(file, 4, 4), file.size() + header.data_size);
      const uint64 num_samples = header.data_size / header.block_size;
      return static_cast<float>(num_samples) /
             static_cast<float>(header.samp_freq);
    }
  }
  is.clear();
  is.seekg(start);
  return std::nullopt;
}

}  // namespace cortado
}  // namespace kaldi
