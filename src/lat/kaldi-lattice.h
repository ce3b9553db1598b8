// Lattices as OpenFst objects, for code written against Kaldi. Including this
// is slow; our own code uses lat/flat-lattice.h.

#pragma once

#include <fst/vector-fst.h>

#include "fstext/lattice-weight.h"
#include "lat/flat-lattice.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {

using LatticeWeight = fst::LatticeWeightTpl<BaseFloat>;
using CompactLatticeWeight = fst::CompactLatticeWeightTpl<LatticeWeight, int32>;
using LatticeArc = fst::ArcTpl<LatticeWeight>;
using CompactLatticeArc = fst::ArcTpl<CompactLatticeWeight>;
// Transition ids are the input labels and words the output labels.
using Lattice = fst::VectorFst<LatticeArc>;
// An acceptor of words, with transition ids in the weights.
using CompactLattice = fst::VectorFst<CompactLatticeArc>;

// These keep the numbers of states.
Lattice ToLattice(const RawLattice &raw);
RawLattice ToRawLattice(const Lattice &lattice);
CompactLattice ToCompactLattice(const FlatLattice &flat);
FlatLattice ToFlatLattice(const CompactLattice &lattice);

void ConvertLattice(const Lattice &in, CompactLattice *out);
void ConvertLattice(const CompactLattice &in, Lattice *out);

// `path` is empty if there is no complete one.
void CompactLatticeShortestPath(const CompactLattice &lattice,
                                CompactLattice *path);

// Both are false if the stream fails.
bool WriteLattice(std::ostream &os, bool binary, const Lattice &lattice);
bool WriteCompactLattice(std::ostream &os, bool binary,
                         const CompactLattice &lattice);

// Each reads either kind of lattice.
KALDI_DECLARE_OBJECT_FORMAT(Lattice);
KALDI_DECLARE_OBJECT_FORMAT(CompactLattice);

using LatticeWriter = TableWriter<Lattice>;
using SequentialLatticeReader = SequentialTableReader<Lattice>;
using RandomAccessLatticeReader = RandomAccessTableReader<Lattice>;
using CompactLatticeWriter = TableWriter<CompactLattice>;
using SequentialCompactLatticeReader = SequentialTableReader<CompactLattice>;
using RandomAccessCompactLatticeReader =
    RandomAccessTableReader<CompactLattice>;

}  // namespace cortado
}  // namespace kaldi

namespace fst {

using kaldi::ConvertLattice;

extern template class VectorFst<kaldi::LatticeArc>;
extern template class VectorFst<kaldi::CompactLatticeArc>;

}  // namespace fst
