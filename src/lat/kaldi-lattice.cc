#include "lat/kaldi-lattice.h"

#include "lat/lattice-algorithms.h"
#include "lat/lattice-paths.h"

template class fst::VectorFst<kaldi::LatticeArc>;
template class fst::VectorFst<kaldi::CompactLatticeArc>;

namespace kaldi {
inline namespace cortado {

Lattice ToLattice(const RawLattice &raw) {
  Lattice lattice;
  for (int32 s = 0; s < raw.num_states; ++s) lattice.AddState();
  if (raw.num_states > 0) lattice.SetStart(raw.start);
  for (const RawLattice::Arc &arc : raw.arcs)
    lattice.AddArc(
        arc.from,
        LatticeArc(arc.transition_id, arc.word,
                   LatticeWeight(arc.graph_cost, arc.acoustic_cost), arc.to));
  for (const RawLattice::Final &final : raw.finals)
    lattice.SetFinal(final.state, {final.graph_cost, final.acoustic_cost});
  return lattice;
}

RawLattice ToRawLattice(const Lattice &lattice) {
  RawLattice raw;
  if (lattice.Start() == fst::kNoStateId) return raw;
  raw.num_states = lattice.NumStates();
  raw.start = lattice.Start();
  for (int32 s = 0; s < raw.num_states; ++s) {
    for (fst::ArcIterator<Lattice> arcs(lattice, s); !arcs.Done();
         arcs.Next()) {
      const LatticeArc &arc = arcs.Value();
      raw.arcs.push_back({s, arc.nextstate, arc.ilabel, arc.olabel,
                          arc.weight.Value1(), arc.weight.Value2()});
    }
    const LatticeWeight final = lattice.Final(s);
    if (final != LatticeWeight::Zero())
      raw.finals.push_back({s, final.Value1(), final.Value2()});
  }
  return raw;
}

CompactLattice ToCompactLattice(const FlatLattice &flat) {
  const auto convert = [&](const FlatLattice::Weight &weight) {
    const Span<const int32> ids = flat.Alignment(weight);
    return CompactLatticeWeight({weight.graph_cost, weight.acoustic_cost},
                                std::vector<int32>(ids.begin(), ids.end()));
  };
  CompactLattice lattice;
  for (int32 s = 0; s < flat.NumStates(); ++s) {
    lattice.SetFinal(lattice.AddState(), convert(flat.finals[s]));
    for (const FlatLattice::Arc &arc : flat.Arcs(s))
      lattice.AddArc(s, CompactLatticeArc(arc.word, arc.word,
                                          convert(arc.weight), arc.nextstate));
  }
  if (!flat.Empty()) lattice.SetStart(flat.start);
  return lattice;
}

FlatLattice ToFlatLattice(const CompactLattice &lattice) {
  FlatLattice flat;
  if (lattice.Start() == fst::kNoStateId) return flat;
  const auto convert = [&](const CompactLatticeWeight &weight) {
    return flat.MakeWeight(weight.Weight().Value1(), weight.Weight().Value2(),
                           weight.String());
  };
  flat.start = lattice.Start();
  for (int32 s = 0; s < lattice.NumStates(); ++s) {
    flat.AddState(convert(lattice.Final(s)));
    for (fst::ArcIterator<CompactLattice> arcs(lattice, s); !arcs.Done();
         arcs.Next()) {
      const CompactLatticeArc &arc = arcs.Value();
      flat.AddArcToLastState({arc.olabel, arc.nextstate, convert(arc.weight)});
    }
  }
  return flat;
}

void CompactLatticeShortestPath(const CompactLattice &lattice,
                                CompactLattice *path) {
  FlatLattice flat = ToFlatLattice(lattice);
  TopSortAndTrim(&flat);
  *path = ToCompactLattice(BestPath(flat));
}

void ConvertLattice(const Lattice &in, CompactLattice *out) {
  *out = ToCompactLattice(ToFlatLattice(ToRawLattice(in)));
}

void ConvertLattice(const CompactLattice &in, Lattice *out) {
  *out = ToLattice(ToRawLattice(ToFlatLattice(in)));
}

bool WriteLattice(std::ostream &os, bool binary, const Lattice &lattice) {
  ObjectFormat<Lattice>::Write(os, binary, lattice);
  return os.good();
}

bool WriteCompactLattice(std::ostream &os, bool binary,
                         const CompactLattice &lattice) {
  ObjectFormat<CompactLattice>::Write(os, binary, lattice);
  return os.good();
}

void ObjectFormat<Lattice>::Read(std::istream &is, Lattice *object) {
  RawLattice raw;
  ObjectFormat<RawLattice>::Read(is, &raw);
  *object = ToLattice(raw);
}

void ObjectFormat<Lattice>::Write(std::ostream &os, bool binary,
                                  const Lattice &object) {
  ObjectFormat<RawLattice>::Write(os, binary, ToRawLattice(object));
}

void ObjectFormat<CompactLattice>::Read(std::istream &is,
                                        CompactLattice *object) {
  FlatLattice flat;
  ObjectFormat<FlatLattice>::Read(is, &flat);
  *object = ToCompactLattice(flat);
}

void ObjectFormat<CompactLattice>::Write(std::ostream &os, bool binary,
                                         const CompactLattice &object) {
  ObjectFormat<FlatLattice>::Write(os, binary, ToFlatLattice(object));
}

}  // namespace cortado
}  // namespace kaldi
