// A decoding graph in two parts, HCLr.fst and Gr.fst, which OpenFst composes
// with lookahead as a search reaches each state. This header spares its users
// OpenFst's own.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fstext/flat-fst.h"

namespace kaldi {
inline namespace cortado {

// Copies share the parts. Any thread may call anything.
class LookaheadFst {
 public:
  // One composition, which remembers the states that it has numbered, densely
  // from 0, but not their arcs. One thread at a time.
  class Expander {
   public:
    // About what it takes to remember one.
    static constexpr size_t kBytesPerState = 48;

    virtual ~Expander() = default;
    virtual int32 Start() = 0;
    // Replaces `arcs`, whose inputs are transition ids or epsilon, and returns
    // the final cost.
    virtual float Expand(int32 state, std::vector<FlatArc> *arcs) = 0;
  };

  // The last file lists the input labels that become epsilon. Throws, naming
  // the file, if one is faulty or of the wrong type.
  LookaheadFst(const std::string &hcl_rxfilename,
               const std::string &grammar_rxfilename,
               const std::string &disambig_rxfilename);

  // The same HCL with a back-off bigram of these sentences as its grammar. They
  // hold ids of the output words, for which HasWord() is true.
  LookaheadFst WithPhrases(
      const std::vector<std::vector<int32>> &phrases) const;
  // Whether a phrase can have this word. Beside those of the grammar that was
  // read, an acceptor such as an n-gram FST allows all of the lexicon's.
  bool HasWord(int32 word) const;
  // Of the inputs that do not become epsilon.
  int32 LargestInputLabel() const;
  // HCL's first states with only their self-loops, which tell one model's
  // transition ids from another's.
  const FlatFst &SomeLoops() const;

  // It keeps the parts alive.
  std::unique_ptr<Expander> NewExpander() const;

 private:
  struct Parts;
  explicit LookaheadFst(std::shared_ptr<const Parts> parts);

  std::shared_ptr<const Parts> parts_;
};

}  // namespace cortado
}  // namespace kaldi
