#pragma once

#include <vector>

#include "lat/flat-lattice.h"
#include "util/edit-distance.h"
#include "util/integer-lists.h"

namespace kaldi {
inline namespace cortado {

// The sentence of a lattice with the fewest word errors. Ties are broken as in
// Kaldi, since clean-up cuts its segments by the choice.
struct OraclePath {
  // `lattice` must be in topological order, with a complete path. Wildcards
  // count as no word, on either side. Takes memory for states times words.
  OraclePath(const FlatLattice &lattice, const std::vector<int32> &transcript,
             const IntegerSet &wildcards);

  std::vector<int32> words, reference;  // without wildcards
  EditCounts edits;
  FlatLattice path;  // the cheapest with those words
};

}  // namespace cortado
}  // namespace kaldi
