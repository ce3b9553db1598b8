#include "chain/flat-acceptor.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>

#include "base/io-funcs.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace chain {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// A binary file starts with OpenFst's magic number, the container and arc type
// as counted strings, the format's version, and no flags (symbols, alignment).
constexpr char kSignature[] =
    "\xd6\xfd\xb2\x7e\x10\0\0\0compact_acceptor\x08\0\0\0standard"
    "\x02\0\0\0\0\0\0\0";
constexpr size_t kSignatureSize = sizeof(kSignature) - 1;

struct BinaryHeader {
  uint64 properties;
  int64 start;
  int64 num_states;
  int64 num_arcs;
};

template <typename T>
void WriteRaw(std::ostream &os, const T *values, size_t count) {
  os.write(reinterpret_cast<const char *>(values),
           static_cast<std::streamsize>(count * sizeof(T)));
}

struct TextLine {
  int32 state;
  bool is_final;
  FlatAcceptor::Arc arc;
};

TextLine ParseLine(const std::string &text) {
  const std::vector<std::string> fields = Split(text);
  TextLine line{0, fields.size() <= 2, {0, 0, 0}};
  const size_t cost_field = line.is_final ? 1 : 4;
  bool valid = (line.is_final || fields.size() == 4 || fields.size() == 5) &&
               ParseNumber(fields[0], &line.state);
  if (valid && !line.is_final)
    valid = ParseNumber(fields[1], &line.arc.next) &&
            ParseNumber(fields[2], &line.arc.label) && fields[2] == fields[3];
  if (valid && fields.size() > cost_field)
    valid = ParseNumber(fields[cost_field], &line.arc.cost);
  if (!valid || line.state < 0 || line.arc.next < 0 || line.arc.label < 0)
    KALDI_ERR << "Expected an acceptor's arc or final state, but found \""
              << text.substr(0, 80) << '"';
  return line;
}

void WriteCost(std::ostream &os, float cost) {
  if (cost == kInfinity)
    os << "\tInfinity";
  else if (cost != 0)
    os << '\t' << cost;
  os << '\n';
}

}  // namespace

float FlatAcceptor::FinalCost(int32 state) const {
  return IsFinal(state) ? entries_[offsets_[state]].cost : kInfinity;
}

void FlatAcceptor::AddState() {
  properties_ = kKnownProperties;
  offsets_.push_back(offsets_.back());
}

void FlatAcceptor::SetLastStateFinal(float cost) {
  KALDI_ASSERT(NumStates() > 0 && offsets_[NumStates() - 1] == offsets_.back());
  if (cost == kInfinity) return;
  properties_ = kKnownProperties;
  entries_.push_back({kFinalLabel, cost, -1});
  ++offsets_.back();
}

void FlatAcceptor::AddArcToLastState(const Arc &arc) {
  KALDI_ASSERT(NumStates() > 0 && arc.label != kFinalLabel);
  properties_ = kKnownProperties;
  entries_.push_back(arc);
  ++offsets_.back();
  ++num_arcs_;
}

void FlatAcceptor::SetStart(int32 state) {
  properties_ = kKnownProperties;
  start_ = state;
}

void FlatAcceptor::Check(int32 min_label, int32 max_label) const {
  const int32 num_states = NumStates();
  if (start_ < 0 || start_ >= num_states)
    KALDI_ERR << "The FST has no start state";
  for (int32 s = 0; s < num_states; ++s) {
    bool valid = FinalCost(s) > -kInfinity;
    for (const Arc &arc : Arcs(s)) {
      if (arc.label < min_label || arc.label > max_label)
        KALDI_ERR << "The FST has the label " << arc.label
                  << ", but labels (pdf + 1) must be from 1 to " << max_label;
      valid &= arc.next >= 0 && arc.next < num_states && arc.cost > -kInfinity;
    }
    if (!valid)
      KALDI_ERR << "State " << s
                << " of the FST has an invalid weight or destination";
  }
}

void FlatAcceptor::Read(std::istream &is, bool binary) {
  if (binary)
    ReadBinary(is);
  else
    ReadText(is);
}

void FlatAcceptor::Write(std::ostream &os, bool binary) const {
  if (binary)
    WriteBinary(os);
  else
    WriteText(os);
}

void FlatAcceptor::ReadBinary(std::istream &is) {
  char signature[kSignatureSize];
  ReadBytes(is, signature, kSignatureSize);
  if (std::memcmp(signature, kSignature, kSignatureSize) != 0)
    KALDI_ERR
        << "Expected an FST of type compact_acceptor; the data is corrupt";
  BinaryHeader header;
  ReadBytes(is, &header, sizeof(header));
  if (header.num_states < 0 ||
      header.num_states >= std::numeric_limits<int32>::max() ||
      header.start < -1 || header.start >= header.num_states)
    KALDI_ERR << "The FST's header is corrupt";
  properties_ = header.properties;
  start_ = static_cast<int32>(header.start);
  ReadArray(is, header.num_states + 1, &offsets_);
  if (offsets_[0] != 0 || !std::is_sorted(offsets_.begin(), offsets_.end()))
    KALDI_ERR << "The FST's table of states is corrupt";
  ReadArray(is, offsets_.back(), &entries_);
  num_arcs_ = entries_.size();
  for (int32 s = 0; s < NumStates(); ++s) num_arcs_ -= IsFinal(s) ? 1 : 0;
}

void FlatAcceptor::WriteBinary(std::ostream &os) const {
  const BinaryHeader header{properties_, start_, NumStates(),
                            static_cast<int64>(num_arcs_)};
  WriteRaw(os, kSignature, kSignatureSize);
  WriteRaw(os, &header, 1);
  WriteRaw(os, offsets_.data(), offsets_.size());
  WriteRaw(os, entries_.data(), entries_.size());
}

void FlatAcceptor::ReadText(std::istream &is) {
  std::string text;
  if (!std::getline(is, text) || !Trim(text).empty())
    KALDI_ERR << "Expected an FST to start on the next line";
  std::vector<TextLine> lines;
  int32 last_state = -1;
  while (std::getline(is, text) && !Trim(text).empty()) {
    lines.push_back(ParseLine(text));
    last_state =
        std::max({last_state, lines.back().state, lines.back().arc.next});
  }
  if (!is) KALDI_ERR << "The input ends inside an FST; it is truncated";
  if (last_state > static_cast<int64>(2 * lines.size()))
    KALDI_ERR << "An FST of " << lines.size() << " lines names the state "
              << last_state << "; number its states from 0";
  *this = FlatAcceptor();
  start_ = lines.empty() ? -1 : lines[0].state;
  std::stable_sort(lines.begin(), lines.end(),
                   [](const TextLine &a, const TextLine &b) {
                     return a.state != b.state ? a.state < b.state
                                               : a.is_final && !b.is_final;
                   });
  for (const TextLine &line : lines) {
    while (NumStates() <= line.state) AddState();
    if (!line.is_final)
      AddArcToLastState(line.arc);
    else if (IsFinal(line.state))
      KALDI_ERR << "The FST lists state " << line.state << " as final twice";
    else
      SetLastStateFinal(line.arc.cost);
  }
  while (NumStates() <= last_state) AddState();
}

void FlatAcceptor::WriteText(std::ostream &os) const {
  const auto write_state = [&](int32 s) {
    for (const Arc &arc : Arcs(s)) {
      os << s << '\t' << arc.next << '\t' << arc.label << '\t' << arc.label;
      WriteCost(os, arc.cost);
    }
    if (IsFinal(s) || Arcs(s).Empty()) WriteCost(os << s, FinalCost(s));
  };
  os << '\n';
  // The first line names the start state.
  if (start_ >= 0 && start_ < NumStates()) write_state(start_);
  for (int32 s = 0; s < NumStates(); ++s)
    if (s != start_) write_state(s);
  os << '\n';
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
