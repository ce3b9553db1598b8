// The binary and text formats of both kinds of lattice.
#include <algorithm>
#include <istream>
#include <ostream>

#include "fstext/fst-file.h"
#include "lat/flat-lattice.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Weight = FlatLattice::Weight;

// Either kind, state by state. A Lattice has the ids of its arcs on the side.
struct StoredLattice {
  bool compact = true;
  FlatLattice states;
  std::vector<int32> arc_ids;

  RawLattice ToRaw() const {
    if (compact || states.Empty()) return ToRawLattice(states);
    RawLattice raw = ToRawLattice(states);
    for (size_t a = 0; a < arc_ids.size(); ++a)
      raw.arcs[a].transition_id = arc_ids[a];
    return raw;
  }
};

void CheckCosts(Weight *weight) {
  CheckFstCost(weight->graph_cost);
  CheckFstCost(weight->acoustic_cost);
  if (weight->Cost() == kInfiniteCost) *weight = Weight::Impossible();
}

int32 CheckedLabel(int32 label) {
  if (label < 0)
    KALDI_ERR << "The lattice is corrupt: it has the label " << label << '.';
  return label;
}

void ReadBinary(std::istream &is, StoredLattice *stored) {
  FstFileHeader header;
  header.Read(is);
  const std::string &type = header.arc_type;
  const bool doubles = type == "lattice8" || type == "compactlattice84";
  stored->compact = type == "compactlattice44" || type == "compactlattice84";
  if (header.fst_type != "vector" ||
      !(doubles || stored->compact || type == "lattice4"))
    KALDI_ERR << "This is not a lattice but a " << header.fst_type
              << " FST with " << type << " arcs.";
  FlatLattice &lattice = stored->states;
  std::vector<int32> ids;
  const auto read_cost = [&] {
    return doubles ? static_cast<float>(ReadRaw<double>(is))
                   : ReadRaw<float>(is);
  };
  const auto read_weight = [&] {
    const float graph_cost = read_cost();
    const float acoustic_cost = read_cost();
    if (stored->compact) ReadArray(is, CheckedLabel(ReadRaw<int32>(is)), &ids);
    Weight weight = lattice.MakeWeight(graph_cost, acoustic_cost, ids);
    CheckCosts(&weight);
    return weight;
  };
  while (header.HasState(lattice.NumStates(), is)) {
    lattice.AddState(read_weight());
    const auto num_arcs = ReadRaw<int64>(is);
    if (num_arcs < 0)
      KALDI_ERR << "The lattice is corrupt: a state has " << num_arcs
                << " arcs.";
    for (int64 a = 0; a < num_arcs; ++a) {
      const int32 input = CheckedLabel(ReadRaw<int32>(is));
      const int32 word = CheckedLabel(ReadRaw<int32>(is));
      const Weight weight = read_weight();
      lattice.AddArcToLastState({word, ReadRaw<int32>(is), weight});
      if (!stored->compact) stored->arc_ids.push_back(input);
    }
  }
  lattice.start = static_cast<int32>(header.start);
}

Weight ParseWeight(const std::string &text, bool compact,
                   FlatLattice *lattice) {
  const std::vector<std::string> parts = Split(text, ",", false);
  if (parts.size() != (compact ? 3 : 2))
    KALDI_ERR << "Expected a weight such as "
              << (compact ? "1.5,20,3_4_4" : "1.5,20") << ", but found '"
              << text.substr(0, 40) << "'.";
  std::vector<int32> ids;
  if (compact) {
    for (const std::string &id : Split(parts[2], "_"))
      ids.push_back(ParseFstLabel(id));
  }
  Weight weight =
      lattice->MakeWeight(ParseFstCost(parts[0]), ParseFstCost(parts[1]), ids);
  CheckCosts(&weight);
  return weight;
}

bool IsCompactText(const FstText &text) {
  for (const FstText::Line &line : text.lines) {
    if (line.fields.empty()) continue;
    const std::string &last = line.fields.back();
    const auto commas = std::count(last.begin(), last.end(), ',');
    return commas > 0 ? commas > 1 : line.fields.size() == 1;
  }
  return true;
}

void ReadText(std::istream &is, StoredLattice *stored) {
  FstText text;
  text.Read(is);
  stored->compact = IsCompactText(text);
  FlatLattice &lattice = stored->states;
  for (const FstText::Line &line : text.lines) {
    while (lattice.NumStates() <= line.from) lattice.AddState();
    const size_t num_labels = line.to < 0 ? 0 : stored->compact ? 1 : 2;
    if (line.fields.size() < num_labels || line.fields.size() > num_labels + 1)
      KALDI_ERR << "A line of state " << line.from
                << " has the wrong number of fields for a lattice.";
    const Weight weight =
        line.fields.size() == num_labels
            ? Weight()
            : ParseWeight(line.fields.back(), stored->compact, &lattice);
    if (line.to < 0) {
      lattice.finals.back() = weight;
      continue;
    }
    lattice.AddArcToLastState(
        {ParseFstLabel(line.fields[num_labels - 1]), line.to, weight});
    if (!stored->compact)
      stored->arc_ids.push_back(ParseFstLabel(line.fields[0]));
  }
  while (lattice.NumStates() < text.num_states) lattice.AddState();
  lattice.start = text.start;
}

StoredLattice ReadLattice(std::istream &is) {
  StoredLattice stored;
  (IsBinaryFst(is) ? ReadBinary : ReadText)(is, &stored);
  FlatLattice &lattice = stored.states;
  const auto check_state = [&](int32 state) {
    if (state < 0 || state >= lattice.NumStates())
      KALDI_ERR << "The lattice is corrupt: it has " << lattice.NumStates()
                << " states but refers to state " << state << '.';
  };
  if (lattice.start == kNoState) return {};
  check_state(lattice.start);
  for (const FlatLattice::Arc &arc : lattice.arcs) check_state(arc.nextstate);
  for (const int32 id : lattice.transition_ids) CheckedLabel(id);
  return stored;
}

// `arc_ids` is null for a CompactLattice.
void AppendBinary(const FlatLattice &lattice, const int32 *arc_ids,
                  std::string *bytes) {
  const bool compact = arc_ids == nullptr;
  FstFileHeader header;
  header.arc_type = compact ? "compactlattice44" : "lattice4";
  header.start = lattice.start;
  header.num_states = lattice.NumStates();
  header.AppendTo(bytes);
  const auto append_weight = [&](const Weight &weight) {
    AppendRaw(weight.graph_cost, bytes);
    AppendRaw(weight.acoustic_cost, bytes);
    if (!compact) return;
    AppendRaw(weight.num_frames, bytes);
    bytes->append(
        reinterpret_cast<const char *>(lattice.Alignment(weight).data),
        weight.num_frames * sizeof(int32));
  };
  for (int32 s = 0; s < lattice.NumStates(); ++s) {
    append_weight(lattice.finals[s]);
    AppendRaw(static_cast<int64>(lattice.Arcs(s).size), bytes);
    for (const FlatLattice::Arc &arc : lattice.Arcs(s)) {
      AppendRaw(compact ? arc.word : *arc_ids++, bytes);
      AppendRaw(arc.word, bytes);
      append_weight(arc.weight);
      AppendRaw(arc.nextstate, bytes);
    }
  }
}

void AppendText(const FlatLattice &lattice, const int32 *arc_ids,
                std::string *text) {
  const auto end_line = [&](const Weight &weight) {
    if (weight.graph_cost != 0 || weight.acoustic_cost != 0 ||
        weight.num_frames != 0) {
      *text += '\t';
      AppendFstCost(weight.graph_cost, text);
      *text += ',';
      AppendFstCost(weight.acoustic_cost, text);
      if (arc_ids == nullptr) *text += ',';
      const char *separator = "";
      for (const int32 id : lattice.Alignment(weight)) {
        *text += separator + std::to_string(id);
        separator = "_";
      }
    }
    *text += '\n';
  };
  *text += '\n';
  for (int32 position = 0; position < lattice.NumStates(); ++position) {
    const int32 s = StateInTextOrder(position, lattice.start);
    for (uint32 a = lattice.arc_starts[s]; a < lattice.arc_starts[s + 1]; ++a) {
      const FlatLattice::Arc &arc = lattice.arcs[a];
      *text += std::to_string(s) + '\t' + std::to_string(arc.nextstate) + '\t';
      if (arc_ids != nullptr) *text += std::to_string(arc_ids[a]) + '\t';
      *text += std::to_string(arc.word);
      end_line(arc.weight);
    }
    if (lattice.finals[s].IsPossible() || lattice.Arcs(s).Empty()) {
      *text += std::to_string(s);
      end_line(lattice.finals[s]);
    }
  }
  *text += '\n';
}

void WriteLattice(std::ostream &os, bool binary, const FlatLattice &lattice,
                  const int32 *arc_ids) {
  std::string bytes;
  (binary ? AppendBinary : AppendText)(lattice, arc_ids, &bytes);
  os << bytes;
}

}  // namespace

void ObjectFormat<FlatLattice>::Read(std::istream &is, FlatLattice *object) {
  StoredLattice stored = ReadLattice(is);
  *object =
      stored.compact ? std::move(stored.states) : ToFlatLattice(stored.ToRaw());
}

void ObjectFormat<FlatLattice>::Write(std::ostream &os, bool binary,
                                      const FlatLattice &object) {
  WriteLattice(os, binary, object, nullptr);
}

void ObjectFormat<RawLattice>::Read(std::istream &is, RawLattice *object) {
  *object = ReadLattice(is).ToRaw();
}

void ObjectFormat<RawLattice>::Write(std::ostream &os, bool binary,
                                     const RawLattice &object) {
  std::vector<RawLattice::Arc> arcs = object.arcs;
  std::stable_sort(arcs.begin(), arcs.end(), [](const auto &a, const auto &b) {
    return a.from < b.from;
  });
  FlatLattice states;
  std::vector<int32> arc_ids;
  for (const RawLattice::Arc &arc : arcs) {
    while (states.NumStates() <= arc.from) states.AddState();
    states.AddArcToLastState(
        {arc.word, arc.to, {arc.graph_cost, arc.acoustic_cost}});
    arc_ids.push_back(arc.transition_id);
  }
  arc_ids.push_back(0);  // so that data() is not null
  while (states.NumStates() < object.num_states) states.AddState();
  for (const RawLattice::Final &final : object.finals)
    states.finals[final.state] = {final.graph_cost, final.acoustic_cost};
  if (!states.Empty()) states.start = object.start;
  WriteLattice(os, binary, states, arc_ids.data());
}

}  // namespace cortado
}  // namespace kaldi
