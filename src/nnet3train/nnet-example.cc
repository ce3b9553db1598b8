#include "nnet3train/nnet-example.h"

#include <cstdlib>
#include <cstring>

#include "base/io-funcs.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// In binary, an index is one signed byte, the step in t from the index before,
// or else kFullIndex and its three fields. The first steps from all zeros.
constexpr int kMaxStep = 124;
constexpr int kFullIndex = 127;
// Each field is a size byte and an int32.
constexpr size_t kFieldBytes = 1 + sizeof(int32);
constexpr int32 Index::*kFields[] = {&Index::n, &Index::t, &Index::x};

void ReadFullIndex(std::istream &is, Index *index) {
  char bytes[3 * kFieldBytes];
  ReadBytes(is, bytes, sizeof(bytes));
  const char *next = bytes;
  for (const auto field : kFields) {
    if (*next != sizeof(int32)) KALDI_ERR << "A list of indexes is corrupt";
    std::memcpy(&(index->*field), next + 1, sizeof(int32));
    next += kFieldBytes;
  }
}

void ReadBinaryIndex(std::istream &is, Index *index) {
  const int byte = is.rdbuf()->sbumpc();
  if (byte == EOF)
    KALDI_ERR << "The input ends inside a list of indexes; it is truncated";
  const int step = byte < 128 ? byte : byte - 256;
  if (step == kFullIndex)
    ReadFullIndex(is, index);
  else if (std::abs(step) <= kMaxStep)
    index->t = static_cast<int32>(int64{index->t} + step);
  else
    KALDI_ERR << "A list of indexes is corrupt";
}

void WriteBinaryIndexes(std::ostream &os, const std::vector<Index> &indexes) {
  char buffer[4096];
  char *next = buffer;
  Index previous;
  for (const Index &index : indexes) {
    if (next + 1 + 3 * kFieldBytes > buffer + sizeof(buffer)) {
      os.write(buffer, next - buffer);
      next = buffer;
    }
    const int64 step = int64{index.t} - previous.t;
    if (index.n == previous.n && index.x == previous.x &&
        std::abs(step) <= kMaxStep) {
      *next++ = static_cast<char>(step);
    } else {
      *next++ = kFullIndex;
      for (const auto field : kFields) {
        *next = sizeof(int32);
        std::memcpy(next + 1, &(index.*field), sizeof(int32));
        next += kFieldBytes;
      }
    }
    previous = index;
  }
  os.write(buffer, next - buffer);
}

}  // namespace

void ReadIndexVector(std::istream &is, bool binary,
                     std::vector<Index> *indexes) {
  ExpectToken(is, binary, "<I1V>");
  const int32 count = ReadCount(is, binary, "number of indexes");
  indexes->clear();
  indexes->reserve(BytesToExpect(is, count));  // Each takes a byte or more.
  Index index;
  for (int32 i = 0; i < count; ++i) {
    if (binary) {
      ReadBinaryIndex(is, &index);
    } else {
      ExpectToken(is, binary, "<I1>");
      for (const auto field : kFields)
        ReadBasicType(is, binary, &(index.*field));
    }
    indexes->push_back(index);
  }
}

void WriteIndexVector(std::ostream &os, bool binary,
                      const std::vector<Index> &indexes) {
  WriteToken(os, binary, "<I1V>");
  WriteBasicType(os, binary, static_cast<int32>(indexes.size()));
  if (binary) return WriteBinaryIndexes(os, indexes);
  for (const Index &index : indexes)
    os << "<I1> " << index.n << ' ' << index.t << ' ' << index.x << ' ';
}

NnetIo::NnetIo(std::string node_name, int32 first_t, GeneralMatrix rows,
               int32 t_stride)
    : name(std::move(node_name)),
      indexes(rows.NumRows()),
      features(std::move(rows)) {
  for (int32 r = 0; r < features.NumRows(); ++r)
    indexes[r].t = first_t + r * t_stride;
}

void NnetIo::Read(std::istream &is, bool binary) {
  ExpectToken(is, binary, "<NnetIo>");
  name = ReadToken(is, binary);
  ReadIndexVector(is, binary, &indexes);
  features.Read(is, binary);
  ExpectToken(is, binary, "</NnetIo>");
  if (indexes.empty() ||
      indexes.size() != static_cast<size_t>(features.NumRows()))
    KALDI_ERR << "The example's '" << name << "' has " << indexes.size()
              << " indexes for " << features.NumRows()
              << " rows; it is corrupt";
}

void NnetIo::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<NnetIo>");
  WriteToken(os, binary, name);
  WriteIndexVector(os, binary, indexes);
  features.Write(os, binary);
  WriteToken(os, binary, "</NnetIo>");
}

void NnetExample::Read(std::istream &is, bool binary) {
  const std::string token = ReadToken(is, binary);
  if (token == "<Nnet3ChainEg>")
    KALDI_ERR << "This is a chain example; use the nnet3-chain-* programs";
  if (token != "<Nnet3Eg>")
    KALDI_ERR << "Expected a training example, which starts with <Nnet3Eg>";
  ExpectToken(is, binary, "<NumIo>");
  const int32 count = ReadCount(is, binary, "number of inputs and outputs");
  if (count == 0) KALDI_ERR << "The example is empty";
  io.clear();
  for (int32 i = 0; i < count; ++i) io.emplace_back().Read(is, binary);
  ExpectToken(is, binary, "</Nnet3Eg>");
}

void NnetExample::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<Nnet3Eg>");
  WriteToken(os, binary, "<NumIo>");
  WriteBasicType(os, binary, static_cast<int32>(io.size()));
  for (const NnetIo &part : io) part.Write(os, binary);
  WriteToken(os, binary, "</Nnet3Eg>");
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
