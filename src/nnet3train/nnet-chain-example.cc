#include "nnet3train/nnet-chain-example.h"

#include "base/io-funcs.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// The old <DW> field holds weights from 0 to 1 in one byte each.
Vector<float> ReadByteWeights(std::istream &is) {
  uint8 element_size = 0;
  int32 count = 0;
  ReadBytes(is, &element_size, 1);
  ReadBytes(is, &count, sizeof(count));
  if (element_size != 1 || count < 0)
    KALDI_ERR << "The derivative weights are corrupt";
  std::vector<uint8> bytes;
  ReadArray(is, count, &bytes);
  Vector<float> weights(count);
  for (int32 i = 0; i < count; ++i) weights(i) = bytes[i] * (1.0f / 255);
  return weights;
}

void CheckShape(const NnetChainSupervision &output) {
  const std::vector<Index> &indexes = output.indexes;
  const int32 sequences = output.supervision.num_sequences;
  const int32 frames = output.supervision.frames_per_sequence;
  const int32 rows = sequences * frames;
  bool valid =
      indexes.size() == static_cast<size_t>(rows) &&
      (output.deriv_weights.Dim() == 0 || output.deriv_weights.Dim() == rows) &&
      AllFinite(output.deriv_weights.View());
  const int64 step =
      valid && frames > 1 ? int64{indexes[sequences].t} - indexes[0].t : 1;
  valid &= step > 0;
  for (int32 i = 0; valid && i < frames; ++i)
    for (int32 n = 0; n < sequences; ++n) {
      const Index &index = indexes[i * sequences + n];
      valid &= index.n == n && index.t == indexes[0].t + i * step;
    }
  if (!valid)
    KALDI_ERR << "The indexes or derivative weights of '" << output.name
              << "' do not fit its " << sequences << " sequences of " << frames
              << " frames; the example is corrupt";
}

template <typename Part>
void ReadParts(std::istream &is, bool binary, const char *token,
               std::vector<Part> *parts) {
  ExpectToken(is, binary, token);
  const int32 count = ReadCount(is, binary, token);
  if (count == 0) KALDI_ERR << "The example has " << token << " 0";
  parts->clear();
  for (int32 i = 0; i < count; ++i) parts->emplace_back().Read(is, binary);
}

template <typename Part>
void WriteParts(std::ostream &os, bool binary, const char *token,
                const std::vector<Part> &parts) {
  WriteToken(os, binary, token);
  WriteBasicType(os, binary, static_cast<int32>(parts.size()));
  if (!binary) os << '\n';
  for (const Part &part : parts) {
    part.Write(os, binary);
    if (!binary) os << '\n';
  }
}

}  // namespace

void NnetChainSupervision::Read(std::istream &is, bool binary) {
  ExpectToken(is, binary, "<NnetChainSup>");
  name = ReadToken(is, binary);
  ReadIndexVector(is, binary, &indexes);
  supervision.Read(is, binary);
  deriv_weights.Resize(0);
  std::string token = ReadToken(is, binary);
  if (token == "<DW>" || token == "<DW2>") {
    if (token == "<DW>" && binary)
      deriv_weights = ReadByteWeights(is);
    else
      deriv_weights.Read(is, binary);
    token = ReadToken(is, binary);
  }
  if (token != "</NnetChainSup>")
    KALDI_ERR << "Expected </NnetChainSup> to end the output '" << name << "'";
  CheckShape(*this);
}

void NnetChainSupervision::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<NnetChainSup>");
  WriteToken(os, binary, name);
  WriteIndexVector(os, binary, indexes);
  supervision.Write(os, binary);
  WriteToken(os, binary, "<DW2>");
  deriv_weights.Write(os, binary);
  WriteToken(os, binary, "</NnetChainSup>");
}

void NnetChainExample::Read(std::istream &is, bool binary) {
  const std::string token = ReadToken(is, binary);
  if (token == "<Nnet3Eg>")
    KALDI_ERR << "This is a frame-level example, not a chain example; use the "
                 "programs without 'chain' in their names";
  if (token != "<Nnet3ChainEg>")
    KALDI_ERR << "Expected a chain example, which starts with <Nnet3ChainEg>";
  ReadParts(is, binary, "<NumInputs>", &inputs);
  ReadParts(is, binary, "<NumOutputs>", &outputs);
  ExpectToken(is, binary, "</Nnet3ChainEg>");
}

void NnetChainExample::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<Nnet3ChainEg>");
  WriteParts(os, binary, "<NumInputs>", inputs);
  WriteParts(os, binary, "<NumOutputs>", outputs);
  WriteToken(os, binary, "</Nnet3ChainEg>");
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
