#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "hmm/transition-model.h"
#include "lat/flat-lattice.h"

namespace kaldi {
inline namespace cortado {

// Cuts the paths of one lattice into new arcs. From each state of the output it
// reads on along every path of the input, and a subclass says where arcs end.
class ArcAligner {
 public:
  virtual ~ArcAligner() = default;

  // False if some path did not fit, or a positive `max_states` was exceeded.
  bool Run(FlatLattice input, int32 max_states, FlatLattice *output);

 protected:
  // A place in the input, with what has been read of it but not yet put out.
  struct Position {
    int32 state;  // kNoState past a final weight
    std::vector<int32> ids;
    std::vector<int32> words;

    bool AtEnd() const { return state == kNoState; }
    int32 FirstWordOr(int32 otherwise) const {
      return words.empty() ? otherwise : words[0];
    }
    bool operator<(const Position &other) const {
      return std::tie(state, ids, words) <
             std::tie(other.state, other.ids, other.words);
    }
  };
  // One way on from a state of the output.
  struct Branch {
    Position position;
    float graph_cost = 0.0f;
    float acoustic_cost = 0.0f;
    // For a subclass that adds arcs and still reads on: how many there are so
    // far, of those without a word and of those with one.
    size_t num_wordless_arcs = 0, num_word_arcs = 0;
  };

  ArcAligner(const TransitionModel &model, bool reorder, bool reads_words)
      : model_(model), reads_words_(reads_words), reorder_(reorder) {}

  // Returns false if more must be read, which it never does at the end.
  virtual bool AddArcs(Branch *branch) = 0;

  // The arc takes the branch's costs and first frames and, with `takes_word`,
  // uses up its first word if it has one.
  void AddArc(const Branch &branch, size_t num_frames, int32 label,
              bool takes_word);
  // The frame after the phone that starts at `first`, or 0 if that is not known
  // yet.
  size_t EndOfPhone(const Position &here, size_t first);

  const TransitionModel &model_;
  const bool reads_words_;
  bool fits_ = true;

 private:
  int32 StateOf(Position position);
  void AddExits(const FlatLattice &input, const Position &from);

  const bool reorder_;
  FlatLattice output_;
  std::map<Position, int32> states_;
  std::vector<const Position *> positions_;
};

}  // namespace cortado
}  // namespace kaldi
