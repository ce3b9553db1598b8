// Words with times and confidences, from a lattice of any length.

#pragma once

#include <vector>

#include "lat/sausages.h"

namespace kaldi {
inline namespace cortado {

struct SpokenWord {
  int32 word;
  // In the lattice's frames.
  double begin, end;
  float confidence;
};

// Minimum Bayes risk decoding, which takes memory in proportion to states times
// words. So a lattice is decoded in pieces of at least `piece_states` states,
// cut at states that all its paths pass.
std::vector<SpokenWord> SpokenWords(FlatLattice lattice,
                                    const MinimumBayesRiskOptions &options,
                                    int32 piece_states = 2048);

}  // namespace cortado
}  // namespace kaldi
