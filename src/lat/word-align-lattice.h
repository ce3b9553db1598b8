// Moves the boundaries of arcs to the boundaries of words, for lexicons whose
// phones are marked with their position in the word.

#pragma once

#include <string>
#include <vector>

#include "hmm/transition-model.h"
#include "lat/flat-lattice.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct WordBoundaryInfoNewOpts {
  int32 silence_label = 0;
  int32 partial_word_label = 0;
  bool reorder = true;

  void Register(OptionsItf *opts);
};

struct WordBoundaryInfo {
  enum PhoneType {
    kNoPhone,
    kWordBeginPhone,
    kWordEndPhone,
    kWordBeginAndEndPhone,
    kWordInternalPhone,
    kNonWordPhone,
  };

  // Reads word_boundary.int.
  WordBoundaryInfo(const WordBoundaryInfoNewOpts &opts,
                   const std::string &rxfilename);
  WordBoundaryInfo(const WordBoundaryInfoNewOpts &opts,
                   std::vector<PhoneType> types);

  // Throws if the phone is not listed.
  PhoneType TypeOfPhone(int32 phone) const;

  WordBoundaryInfoNewOpts options;
  std::vector<PhoneType> phone_to_type;
};

// What --max-expand allows; 0, for no limit, unless it is positive.
int32 MaxAlignedStates(float max_expand, const FlatLattice &lattice);

// `aligned` gets the same paths, in topological order, with exactly one word or
// one silence phone on each arc. Returns false if some path ends inside a word
// or its phones do not fit its words (`aligned` is still usable), or if
// `max_states` is positive and was exceeded (`aligned` may then be empty).
// `aligned` may be `&lattice`.
bool WordAlignLattice(const FlatLattice &lattice, const TransitionModel &model,
                      const WordBoundaryInfo &info, int32 max_states,
                      FlatLattice *aligned);

struct PhoneAlignOptions {
  bool reorder = true;
  // Otherwise words stay, each on or before its first phone.
  bool label_with_phones = false;
};

// The same with exactly one phone on each arc, and no need of word boundaries.
bool PhoneAlignLattice(const FlatLattice &lattice, const TransitionModel &model,
                       const PhoneAlignOptions &options, FlatLattice *aligned);

}  // namespace cortado
}  // namespace kaldi
