#pragma once

#include <vector>

#include "lat/flat-lattice.h"
#include "util/edit-distance.h"
#include "util/integer-lists.h"

namespace kaldi {
inline namespace cortado {

// The path of a lattice with the fewest word errors, and of those the cheapest.
struct OraclePath {
  // `lattice` must be in topological order, with a complete path. Wildcards
  // count as no word, on either side. Takes memory for states times words.
  OraclePath(const FlatLattice &lattice, const std::vector<int32> &transcript,
             const IntegerSet &wildcards);

  FlatLattice path;
  std::vector<int32> words, reference;  // without wildcards
  EditCounts edits;
};

}  // namespace cortado
}  // namespace kaldi
