#include "feat/audio-container.h"

#include <algorithm>
#include <cstring>
#include <istream>
#include <string_view>

#include "base/io-funcs.h"
#include "base/kaldi-error.h"
#include "util/one-object.h"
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

[[noreturn]] void FailJoined() {
  KALDI_ERR << "Another audio file follows the end of this one. Join them with "
               "sox or ffmpeg instead.";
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

// AppendExactly(), but a large part of a stream that can seek is passed over.
void TakeRest(std::istream &is, size_t size, EncodedAudio *file) {
  constexpr size_t kLarge = 4 << 20;
  const std::streamoff start = size > kLarge ? std::streamoff(is.tellg()) : -1;
  const size_t available = start < 0 ? 0 : BytesToExpect(is, size);
  if (available <= kLarge) return AppendExactly(is, size, &file->head);
  if (size != kUntilEnd && available < size) FailTruncated(available, size);
  file->rest = &is;
  file->rest_start = start;
  file->rest_size = static_cast<int64>(available);
  is.seekg(start + file->rest_size);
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

void ReadPlainSamples(std::istream &is, const WavHeader &header, size_t size,
                      const AudioSink &sink) {
  const size_t block_bytes = sink.most_samples >= AudioSink::kWhole
                                 ? kUntilEnd
                                 : sink.most_samples * header.block_size;
  // What lies around the border of two blocks.
  constexpr size_t kBorderBytes = 12;
  std::string border;
  for (size_t done = 0;;) {
    InterleavedAudio block{static_cast<int32>(header.samp_freq),
                           static_cast<int32>(header.channels),
                           {},
                           {}};
    const size_t wanted =
        std::min(size == kUntilEnd ? size : size - done, block_bytes);
    const size_t found = AppendUpTo(is, wanted, &block.integers);
    done += found;
    if (size == kUntilEnd) {
      const std::string_view bytes(
          reinterpret_cast<const char *>(block.integers.data()),
          2 * block.integers.size());
      CheckNoFurtherRecording(border.append(bytes.substr(0, kBorderBytes)));
      CheckNoFurtherRecording(bytes);
      border =
          bytes.substr(bytes.size() - std::min(bytes.size(), kBorderBytes));
    } else if (found < wanted) {
      FailTruncated(done, size);
    }
    sink.take(std::move(block));
    if (found < wanted || done == size) return;
  }
}

// `encoded` has the first 12 bytes, and is left empty if they need no decoding.
void ReadWav(std::istream &is, const AudioSink &sink, EncodedAudio *encoded) {
  std::string &file = encoded->head;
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
    ReadPlainSamples(is, header, size, sink);
    file.clear();
  } else {
    if (streamed) {
      AppendExactly(is, size, &file);
      CheckNoFurtherRecording(std::string_view(file).substr(header_size));
    } else {
      TakeRest(is, size, encoded);
    }
    StoreLittleEndian32(encoded->Size() - 8, 4, &file);
    StoreLittleEndian32(encoded->Size() - header_size, header_size - 4, &file);
  }
  if (!streamed) SkipTags(is, riff_size, header_size + size);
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

void ReadSphere(std::istream &is, EncodedAudio *encoded) {
  std::string &file = encoded->head;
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
  TakeRest(is, count > 0 ? size : kUntilEnd, encoded);
}

// libsndfile reads only the first stream of a chain, and takes a cut for its
// end.
std::vector<int64> FindOggChainEnds(const EncodedAudio &file) {
  constexpr int64 kPageHeader = 27;
  constexpr uint64 kFirstPageFlag = 2, kLastPageFlag = 4;
  std::vector<int64> ends;
  int64 at = 0;
  uint64 flags = kFirstPageFlag;
  const auto end_stream = [&] {
    if (at > file.Size() || (flags & kLastPageFlag) == 0)
      KALDI_ERR << "The Ogg stream is truncated or damaged: its last page is "
                   "missing. Copy or convert it again.";
    ends.push_back(at);
  };
  for (std::string page;
       (page = file.Bytes(at, kPageHeader)).size() == kPageHeader &&
       StartsWith(page, "OggS");) {
    // Streams that play together have their first pages in a row.
    const uint64 next_flags = LittleEndian(page, 5, 1);
    if ((next_flags & ~flags & kFirstPageFlag) != 0) end_stream();
    flags = next_flags;
    const auto segments = static_cast<int64>(LittleEndian(page, 26, 1));
    const std::string sizes = file.Bytes(at + kPageHeader, segments);
    at += kPageHeader + segments;
    for (const char size : sizes) at += static_cast<uint8>(size);
  }
  end_stream();
  return ends;
}

// FFmpeg takes a fragment that is cut or overwritten for the end of the file.
// Some phones put bytes of their own after the boxes of a file in one piece.
void CheckMp4IsComplete(const EncodedAudio &file) {
  bool has_fragments = false;
  for (int64 at = 0; at < file.Size();) {
    std::string box = file.Bytes(at, 16);
    box.resize(16);
    const std::string type = box.substr(4, 4);
    if (type == "ftyp" && at > 0)
      KALDI_ERR << "Another MP4 file follows this one at byte " << at
                << ". Join them with ffmpeg instead.";
    has_fragments |= type == "moof";
    const uint64 left = file.Size() - at;
    uint64 size = BigEndian32(box, 0);
    if (size == 1) size = BigEndian32(box, 8) << 32 | BigEndian32(box, 12);
    if (size == 0 && type == "mdat") return;  // It runs to the end.
    if (size < 8 || size > left) {
      if (!has_fragments && type != "mdat" && type != "moov") return;
      KALDI_ERR << "The MP4 file is truncated or damaged after byte " << at
                << ". Copy or convert it again.";
    }
    at += static_cast<int64>(size);
  }
}

constexpr size_t kStatedSizeBytes = 28;

// The size that an AIFF, RIFX, AU, RF64 or Wave64 header gives; otherwise 0.
uint64 StatedFileSize(std::string_view file) {
  if (file.size() < kStatedSizeBytes) return 0;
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

EncodedAudio ReadAudioContainer(std::istream &is, const AudioSink &sink) {
  EncodedAudio file;
  if (is.peek() == std::istream::traits_type::eof())
    KALDI_ERR << "The audio is empty (0 bytes). Check the file or command that "
                 "supplies it.";
  AppendHeader(is, 12, &file.head);
  if (IsWav(file.head)) {
    ReadWav(is, sink, &file);
  } else if (StartsWith(file.head, "NIST_1A")) {
    ReadSphere(is, &file);
  } else {
    TakeRest(is, kUntilEnd, &file);
    if (StartsWith(file.head, "OggS")) file.chain_ends = FindOggChainEnds(file);
    if (file.Bytes(4, 4) == "ftyp") CheckMp4IsComplete(file);
    const uint64 stated = StatedFileSize(file.Bytes(0, kStatedSizeBytes));
    if (stated > static_cast<uint64>(file.Size()))
      FailTruncated(file.Size(), stated);
    // A stated size may leave out the first 8 bytes.
    if (stated > 0 &&
        file.Bytes(static_cast<int64>(stated), 13).find(file.Bytes(0, 4)) !=
            std::string::npos)
      FailJoined();
    if (file.rest) is.seekg(file.rest_start + file.rest_size);
  }
  return file;
}

void CheckNoAudioFollows(std::istream &is) {
  if (!HoldsOneObject(is)) return;
  std::string next;
  AppendUpTo(is, 13, &next);
  if (StartsWith(next, std::string_view("\0", 1))) next.erase(0, 1);  // A pad.
  if (IsWav(next.substr(0, 12)) || StartsWith(next, "NIST_1A")) FailJoined();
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
