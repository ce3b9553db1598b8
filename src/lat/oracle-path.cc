#include "lat/oracle-path.h"

#include <tuple>

#include "lat/lattice-paths.h"

namespace kaldi {
inline namespace cortado {

namespace {

// The best way on from a state, with some of the reference still to come.
struct Way {
  int32 errors = std::numeric_limits<int32>::max() / 2;
  double cost = kInfiniteCost;
  // Its first step takes an arc, a word of the reference, or both; or it ends.
  const FlatLattice::Arc *arc = nullptr;
  bool takes_word = false;

  void Consider(const Way &rest, bool is_error, const FlatLattice::Arc *step,
                bool with_word) {
    const Way way{rest.errors + (is_error ? 1 : 0),
                  rest.cost + (step != nullptr ? step->weight.Cost() : 0.0),
                  step, with_word};
    if (std::tie(way.errors, way.cost) < std::tie(errors, cost)) *this = way;
  }
};

}  // namespace

OraclePath::OraclePath(const FlatLattice &lattice,
                       const std::vector<int32> &transcript,
                       const IntegerSet &wildcards) {
  const auto counts = [&](int32 word) {
    return word != 0 && !wildcards.Has(word);
  };
  for (const int32 word : transcript)
    if (counts(word)) reference.push_back(word);
  const size_t length = reference.size();
  // By state, and by the number of the reference's words that are used up.
  std::vector<std::vector<Way>> ways(lattice.NumStates(),
                                     std::vector<Way>(length + 1));
  for (int32 s = lattice.NumStates() - 1; s >= 0; --s) {
    std::vector<Way> &here = ways[s];
    if (lattice.finals[s].IsPossible())
      here[length] = {0, lattice.finals[s].Cost()};
    for (const FlatLattice::Arc &arc : lattice.Arcs(s)) {
      const std::vector<Way> &next = ways[arc.nextstate];
      const bool has_word = counts(arc.word);
      for (size_t i = 0; i <= length; ++i) {
        if (has_word && i < length)
          here[i].Consider(next[i + 1], arc.word != reference[i], &arc, true);
        here[i].Consider(next[i], has_word, &arc, false);
      }
    }
    for (size_t i = length; i > 0; --i)
      here[i - 1].Consider(here[i], true, nullptr, true);
  }

  std::vector<const FlatLattice::Arc *> arcs;
  for (size_t i = 0;;) {
    const Way &way = ways[arcs.empty() ? 0 : arcs.back()->nextstate][i];
    if (way.arc == nullptr && !way.takes_word) break;
    if (way.arc == nullptr) {
      ++edits.deletions;
    } else {
      arcs.push_back(way.arc);
      if (counts(way.arc->word)) words.push_back(way.arc->word);
      if (counts(way.arc->word) && !way.takes_word) ++edits.insertions;
      if (way.takes_word && way.arc->word != reference[i])
        ++edits.substitutions;
    }
    if (way.takes_word) ++i;
  }
  path = LinearLattice(lattice, arcs);
}

}  // namespace cortado
}  // namespace kaldi
