#include "fstext/flat-fst.h"

#include <algorithm>

#include "fstext/fst-file.h"
#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {

namespace {

struct ConstState {
  float final_cost;
  uint32 first_arc;
  uint32 num_arcs;
  uint32 num_input_epsilons;
  uint32 num_output_epsilons;
};

struct CompactEntry {
  static constexpr int32 kFinalLabel = -1;
  int32 label;
  float weight;
  int32 nextstate;
};

// Reads the arrays that follow a header, with their padding.
class ArrayReader {
 public:
  ArrayReader(std::istream &is, const FstFileHeader &header)
      : is_(is), aligned_(header.aligned), position_(header.num_bytes) {}

  template <typename T>
  void Read(int64 count, std::vector<T> *values) {
    if (count < 0 || count > std::numeric_limits<uint32>::max())
      KALDI_ERR << "The FST is corrupt: it claims " << count << " elements.";
    for (; aligned_ && position_ % 16 != 0; ++position_) ReadRaw<char>(is_);
    ReadArray(is_, count, values);
    position_ += count * sizeof(T);
  }

 private:
  std::istream &is_;
  bool aligned_;
  size_t position_;
};

void ReadVectorStates(std::istream &is, const FstFileHeader &header,
                      FlatFst *fst) {
  constexpr int64 kArcsPerRead = 1 << 16;  // a corrupt count fails early
  // The header does not count the arcs, but the rest of a file bounds them.
  if (constexpr int64 kWorthCounting = 1 << 16;
      header.num_states > kWorthCounting) {
    const size_t most_arcs = BytesToExpect(is, SIZE_MAX) / sizeof(FlatArc);
    const size_t num_states =
        std::min<size_t>(header.num_states, 2 * most_arcs);
    fst->arcs.reserve(std::min(most_arcs, 16 * num_states));
    fst->finals.reserve(num_states);
    fst->arc_starts.reserve(num_states + 1);
  }
  while (header.HasState(fst->NumStates(), is)) {
    fst->AddState(ReadRaw<float>(is));
    auto left = ReadRaw<int64>(is);
    if (left < 0 ||
        left + fst->arcs.size() > std::numeric_limits<uint32>::max())
      KALDI_ERR << "The FST is corrupt: a state claims " << left << " arcs.";
    for (; left > 0; left -= kArcsPerRead) {
      const size_t have = fst->arcs.size();
      const size_t count = std::min(left, kArcsPerRead);
      fst->arcs.resize(have + count);
      ReadBytes(is, &fst->arcs[have], count * sizeof(FlatArc));
    }
    fst->arc_starts.back() = static_cast<uint32>(fst->arcs.size());
  }
}

void ReadConstStates(std::istream &is, const FstFileHeader &header,
                     FlatFst *fst) {
  ArrayReader reader(is, header);
  std::vector<ConstState> states;
  reader.Read(header.num_states, &states);
  reader.Read(header.num_arcs, &fst->arcs);
  for (const ConstState &state : states) {
    if (state.first_arc != fst->arc_starts.back() ||
        state.num_arcs > fst->arcs.size() - state.first_arc)
      KALDI_ERR << "The FST is corrupt at state " << fst->NumStates() << '.';
    fst->AddState(state.final_cost);
    fst->arc_starts.back() += state.num_arcs;
  }
  fst->arcs.resize(fst->arc_starts.back());
}

void ReadCompactStates(std::istream &is, const FstFileHeader &header,
                       FlatFst *fst) {
  ArrayReader reader(is, header);
  std::vector<uint32> offsets;
  std::vector<CompactEntry> entries;
  reader.Read(header.num_states + 1, &offsets);
  reader.Read(offsets.back(), &entries);
  if (!std::is_sorted(offsets.begin(), offsets.end()))
    KALDI_ERR << "The FST's table of states is corrupt.";
  for (int64 state = 0; state < header.num_states; ++state) {
    fst->AddState();
    for (uint32 i = offsets[state]; i < offsets[state + 1]; ++i) {
      const auto [label, weight, nextstate] = entries[i];
      if (label == CompactEntry::kFinalLabel)
        fst->finals.back() = weight;
      else
        fst->AddArcToLastState({label, label, weight, nextstate});
    }
  }
}

void ReadStates(std::istream &is, const FstFileHeader &header, FlatFst *fst) {
  if (header.arc_type != "standard")
    KALDI_ERR << "The FST has arcs of type '" << header.arc_type
              << "', but 'standard' is needed here.";
  fst->start = static_cast<int32>(header.start);
  if (header.fst_type == "vector") {
    ReadVectorStates(is, header, fst);
  } else if (header.fst_type == "const") {
    ReadConstStates(is, header, fst);
  } else if (header.fst_type == "compact_acceptor") {
    ReadCompactStates(is, header, fst);
  } else if (header.fst_type == "olabel_lookahead" ||
             header.fst_type == "ngram") {
    KALDI_ERR << "This FST of type '" << header.fst_type
              << "' is half of a lookahead graph, and cannot be used here. "
                 "Decode with nnet3-latgen-faster-lookahead or "
                 "cortado-transcribe, or make an HCLG.fst with "
                 "utils/mkgraph_lookahead.sh --compose-graph.";
  } else {
    KALDI_ERR << "FSTs of type '" << header.fst_type
              << "' are not supported; use fstconvert --fst_type=const.";
  }
}

void ReadText(std::istream &is, FlatFst *fst) {
  FstText text;
  text.Read(is);
  fst->start = text.start;
  for (const auto &[from, to, fields] : text.lines) {
    while (fst->NumStates() <= from) fst->AddState();
    if (to == kNoState) {
      fst->finals.back() = fields.empty() ? 0.0f : ParseFstCost(fields[0]);
      continue;
    }
    if (fields.size() != 2 && fields.size() != 3)
      KALDI_ERR << "An arc from state " << from
                << " needs two states, two labels and at most one cost.";
    fst->AddArcToLastState({ParseFstLabel(fields[0]), ParseFstLabel(fields[1]),
                            fields.size() == 3 ? ParseFstCost(fields[2]) : 0.0f,
                            to});
  }
  while (fst->NumStates() < text.num_states) fst->AddState();
}

void Validate(const FlatFst &fst) {
  if (fst.start >= fst.NumStates())
    KALDI_ERR << "The FST is corrupt: it starts in state " << fst.start
              << " but has " << fst.NumStates() << " states.";
  for (const float cost : fst.finals) CheckFstCost(cost);
  for (const FlatArc &arc : fst.arcs) {
    if (arc.ilabel < 0 || arc.olabel < 0 || arc.nextstate < 0 ||
        arc.nextstate >= fst.NumStates())
      KALDI_ERR << "The FST is corrupt: an arc has labels " << arc.ilabel << ':'
                << arc.olabel << " and enters state " << arc.nextstate << " of "
                << fst.NumStates() << '.';
    CheckFstCost(arc.weight);
  }
}

void AppendBinaryState(const FlatFst &fst, int32 state, std::string *bytes) {
  const Span<const FlatArc> arcs = fst.Arcs(state);
  AppendRaw(fst.finals[state], bytes);
  AppendRaw(static_cast<int64>(arcs.size), bytes);
  for (const FlatArc &arc : arcs) AppendRaw(arc, bytes);
}

void AppendTextState(const FlatFst &fst, int32 state, std::string *text) {
  const auto end_line = [&](float cost) {
    if (cost != 0.0f) AppendFstCost(cost, &(*text += '\t'));
    *text += '\n';
  };
  for (const FlatArc &arc : fst.Arcs(state)) {
    *text += std::to_string(state);
    for (const int32 number : {arc.nextstate, arc.ilabel, arc.olabel})
      *text += '\t' + std::to_string(number);
    end_line(arc.weight);
  }
  if (fst.finals[state] != kInfiniteCost || fst.Arcs(state).Empty()) {
    *text += std::to_string(state);
    end_line(fst.finals[state]);
  }
}

}  // namespace

FlatFst ReadFstAfterHeader(std::istream &is, const FstFileHeader &header) {
  FlatFst fst;
  ReadStates(is, header, &fst);
  Validate(fst);
  return fst;
}

void FlatFst::Read(std::istream &is, bool binary) {
  *this = {};
  if (binary) {
    FstFileHeader header;
    header.Read(is);
    *this = ReadFstAfterHeader(is, header);
  } else {
    ReadText(is, this);
    Validate(*this);
  }
}

void WriteFst(std::ostream &os, bool binary, const FlatFst &fst,
              const StoredSymbols &symbols) {
  std::string pending;
  if (binary) {
    FstFileHeader header;
    header.start = fst.start;
    header.symbols = symbols;
    header.num_states = fst.NumStates();
    header.AppendTo(&pending);
  } else {
    pending = "\n";
  }
  for (int32 i = 0; i < fst.NumStates() && (binary || fst.start != kNoState);
       ++i) {
    if (binary)
      AppendBinaryState(fst, i, &pending);
    else
      AppendTextState(fst, StateInTextOrder(i, fst.start), &pending);
    if (pending.size() > 1 << 16) {
      os << pending;
      pending.clear();
    }
  }
  os << pending << (binary ? "" : "\n");
}

void FlatFst::Write(std::ostream &os, bool binary) const {
  WriteFst(os, binary, *this, {});
}

void ObjectFormat<FlatFst>::Read(std::istream &is, FlatFst *fst) {
  fst->Read(is, IsBinaryFst(is));
}

void ObjectFormat<FlatFst>::Write(std::ostream &os, bool binary,
                                  const FlatFst &fst) {
  fst.Write(os, binary);
}

FlatFst ReadFlatFst(const std::string &rxfilename) {
  FlatFst fst;
  ReadFrom(rxfilename, [&](std::istream &is) { fst.Read(is, true); });
  return fst;
}

void WriteFlatFst(const FlatFst &fst, const std::string &wxfilename) {
  WriteKaldiObject(fst, wxfilename, true);
}

}  // namespace cortado
}  // namespace kaldi
