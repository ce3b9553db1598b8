// Giving a lattice's paths other labels.

#pragma once

#include "fstext/compose.h"
#include "lat/flat-lattice.h"

namespace kaldi {
inline namespace cortado {

// Adds a label for each phone, after any word on the arc that marks it:
// the returned number plus marked_phones[transition id], where that is not 0.
int32 InsertPhoneLabels(const std::vector<int32> &marked_phones,
                        RawLattice *lattice);
// Takes them out again, given that number.
void RemovePhoneLabels(int32 last_word, FlatLattice *lattice);

void RemoveAlignments(FlatLattice *lattice);
// Has the words in place of the transition ids too.
RawLattice ProjectOnWords(FlatLattice lattice);

// Passes the words through `fst`, whose arcs must be sorted by input, and adds
// its costs to the graph costs. The result has no dead ends.
FlatLattice ComposeLattice(const FlatLattice &lattice, const FlatFst &fst,
                           const Fallbacks &fallbacks);

// The same through a lattice that reads them in place of transition ids. Both
// of its costs are added.
FlatLattice ComposeLattices(const FlatLattice &lattice,
                            const RawLattice &other);

}  // namespace cortado
}  // namespace kaldi
