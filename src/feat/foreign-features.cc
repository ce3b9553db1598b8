#include "feat/foreign-features.h"

#include <cstring>

namespace kaldi {
inline namespace cortado {

namespace {

uint32 ReadBigEndian(std::istream &is, int size) {
  uint8 bytes[4];
  ReadBytes(is, bytes, size);
  uint32 value = 0;
  for (int i = 0; i < size; ++i) value = value << 8 | bytes[i];
  return value;
}

void WriteBigEndian(std::ostream &os, uint32 value, int size) {
  for (int i = size - 1; i >= 0; --i)
    os.put(static_cast<char>(value >> (8 * i)));
}

Matrix<float> ReadFrames(std::istream &is, uint32 rows, uint32 cols) {
  std::vector<uint32> words;
  ReadArray(is, size_t{rows} * cols, &words);
  Matrix<float> frames(static_cast<int32>(rows), static_cast<int32>(cols));
  for (size_t i = 0; i < words.size(); ++i) {
    const uint32 bits = __builtin_bswap32(words[i]);
    std::memcpy(frames.Data() + i, &bits, sizeof(bits));
  }
  return frames;
}

}  // namespace

void ObjectFormat<HtkFeatures>::Read(std::istream &is, HtkFeatures *object) {
  constexpr uint16 kBaseKind = 0x3f, kWaveform = 0, kIntegerReflection = 5,
                   kDiscrete = 10;
  constexpr uint16 kCompressed = 0x400, kHasChecksum = 0x1000,
                   kQuantised = 0x4000;
  const uint32 rows = ReadBigEndian(is, 4);
  object->frame_period = static_cast<int32>(ReadBigEndian(is, 4));
  const uint32 frame_bytes = ReadBigEndian(is, 2);
  const uint16 kind = object->kind = static_cast<uint16>(ReadBigEndian(is, 2));
  const uint16 base = kind & kBaseKind;
  if (base == kWaveform || base == kIntegerReflection || base == kDiscrete ||
      (kind & (kCompressed | kQuantised)) || frame_bytes % sizeof(float) != 0 ||
      rows >> 31)
    KALDI_ERR << "This is not an HTK file of plain floats; write it with "
                 "SAVECOMPRESSED = F.";
  object->frames = ReadFrames(is, rows, frame_bytes / sizeof(float));
  if (kind & kHasChecksum) ReadBigEndian(is, 2);
}

void ObjectFormat<HtkFeatures>::Write(std::ostream &os, bool binary,
                                      const HtkFeatures &object) {
  if (!binary)
    KALDI_ERR
        << "HTK features have no text form; remove ',t' from the wspecifier.";
  WriteBigEndian(os, object.frames.NumRows(), 4);
  WriteBigEndian(os, object.frame_period, 4);
  WriteBigEndian(os, object.frames.NumCols() * sizeof(float), 2);
  WriteBigEndian(os, object.kind, 2);
  for (const float value : object.frames.Elements()) {
    uint32 bits = 0;
    std::memcpy(&bits, &value, sizeof(bits));
    WriteBigEndian(os, bits, 4);
  }
}

void ObjectFormat<SphinxFeatures>::Read(std::istream &is,
                                        SphinxFeatures *features) {
  constexpr uint32 kDim = 13;
  const uint32 count = ReadBigEndian(is, 4);
  if (count % kDim != 0)
    KALDI_ERR << "This is not a big-endian Sphinx file of " << kDim
              << " values a frame: it claims " << count << " values.";
  features->frames = ReadFrames(is, count / kDim, kDim);
}

}  // namespace cortado
}  // namespace kaldi
