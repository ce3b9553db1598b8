// The lexicon that a decoding graph was built with.

#pragma once

#include <set>
#include <utility>
#include <vector>

#include "fstext/flat-fst.h"
#include "lat/word-align-lattice.h"

namespace kaldi {
inline namespace cortado {

// Each word that can begin a sentence, as all can with an n-gram model, with
// each of its pronunciations. Word 0 has the silences that can come before.
// The time depends on the vocabulary, and not on the size of the graph.
std::set<std::pair<int32, std::vector<int32>>> PronunciationsInGraph(
    const FlatFst &graph, const TransitionModel &model,
    const WordBoundaryInfo &boundaries);

}  // namespace cortado
}  // namespace kaldi
