// Moves the boundaries of arcs to the boundaries of words, for any lexicon.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "hmm/transition-model.h"
#include "lat/flat-lattice.h"

namespace kaldi {
inline namespace cortado {

struct LexiconAlignOptions {
  int32 partial_word_label = 0;
  bool reorder = true;
  // If positive, limits the states to this multiple of those of the lattice
  // with a phone on each arc.
  float max_expand = -1.0f;
};

class AlignmentLexicon {
 public:
  // Reads align_lexicon.int, whose lines are a word, the label to give it and
  // its phones. Word 0 is what may stand between words.
  explicit AlignmentLexicon(const std::string &rxfilename);

  // As WordAlignLattice(). Paths that end inside a word are kept only if no
  // other path is left.
  bool Align(const FlatLattice &lattice, const TransitionModel &model,
             const LexiconAlignOptions &options, FlatLattice *aligned) const;

 private:
  // From a word followed by its phones.
  std::map<std::vector<int32>, int32> labels_;
};

}  // namespace cortado
}  // namespace kaldi
