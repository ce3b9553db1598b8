#include "lat/oracle-path.h"

#include <algorithm>

#include "fstext/fst-edits.h"
#include "lat/lattice-paths.h"
#include "lat/lattice-relabeling.h"

namespace kaldi {
inline namespace cortado {

namespace {

struct Edge {
  int32 from, to;
  int32 word;  // 0 for none, or a wildcard
};

// The arcs in the order in which they win ties: the reverse of that in which a
// depth-first search by word id is done with them. So all arcs into a state
// precede those out of it.
std::vector<Edge> RankedEdges(const FlatLattice &lattice,
                              const IntegerSet &wildcards) {
  std::vector<Edge> done, open{{kNoState, 0, 0}};
  std::vector<bool> seen(lattice.NumStates());
  while (!open.empty()) {
    const int32 state = open.back().to;
    if (seen[state]) {
      done.push_back(open.back());
      open.pop_back();
      continue;
    }
    seen[state] = true;
    const auto first = static_cast<int64>(open.size());
    for (const auto &[word, next, weight] : lattice.Arcs(state))
      open.push_back({state, next, wildcards.Has(word) ? 0 : word});
    std::stable_sort(
        open.begin() + first, open.end(),
        [](const Edge &a, const Edge &b) { return a.word > b.word; });
  }
  return {done.rbegin() + 1, done.rend()};
}

// The best way to a state that uses up some of the reference.
struct Way {
  int32 errors = std::numeric_limits<int32>::max() / 2;
  // The last, if any. Words of the reference after it are deleted.
  const Edge *edge = nullptr;
  int32 used_before = 0;  // words of the reference before that edge
  bool takes_word = false;
};
using Ways = std::vector<Way>;  // by the number of words used up

// Of equal ways, a word on both sides comes first, then a deletion.
void Extend(const Ways &before, const Edge &edge,
            const std::vector<int32> &reference, Ways *after) {
  Way way;
  for (int32 i = 0; i < static_cast<int32>(before.size()); ++i) {
    ++way.errors;
    if (i > 0 && edge.word != 0) {
      const int32 errors =
          before[i - 1].errors + (edge.word != reference[i - 1] ? 1 : 0);
      if (errors <= way.errors) way = {errors, &edge, i - 1, true};
    }
    const int32 errors = before[i].errors + (edge.word != 0 ? 1 : 0);
    if (errors < way.errors || edge.word == 0) way = {errors, &edge, i, false};
    if (way.errors < (*after)[i].errors) (*after)[i] = way;
  }
}

FlatLattice CheapestPathWith(const std::vector<int32> &words,
                             const IntegerSet &wildcards,
                             const FlatLattice &lattice) {
  FlatFst sentence;
  sentence.start = 0;
  for (size_t i = 0; i <= words.size(); ++i) {
    const int32 state =
        sentence.AddState(i < words.size() ? kInfiniteCost : 0.0f);
    if (i < words.size())
      sentence.AddArcToLastState({words[i], words[i], 0.0f, state + 1});
    for (const int32 word : wildcards.Sorted())
      if (word > 0) sentence.AddArcToLastState({word, word, 0.0f, state});
  }
  SortArcs(Side::kInput, &sentence);
  return BestPath(ComposeLattice(lattice, sentence, {}));
}

}  // namespace

OraclePath::OraclePath(const FlatLattice &lattice,
                       const std::vector<int32> &transcript,
                       const IntegerSet &wildcards) {
  for (const int32 word : transcript)
    if (word != 0 && !wildcards.Has(word)) reference.push_back(word);
  const auto length = static_cast<int32>(reference.size());
  std::vector<Ways> ways(lattice.NumStates(), Ways(length + 1));
  for (int32 i = 0; i <= length; ++i) ways[0][i].errors = i;
  Way way = lattice.finals[0].IsPossible() ? ways[0][length] : Way();
  const std::vector<Edge> edges = RankedEdges(lattice, wildcards);
  for (const Edge &edge : edges) {
    Extend(ways[edge.from], edge, reference, &ways[edge.to]);
    const Way &whole = ways[edge.to][length];
    if (lattice.finals[edge.to].IsPossible() && whole.errors < way.errors)
      way = whole;
  }

  edits.deletions = length;
  for (; way.edge != nullptr; way = ways[way.edge->from][way.used_before]) {
    const int32 word = way.edge->word;
    if (word != 0) words.push_back(word);
    if (way.takes_word) {
      --edits.deletions;
      if (word != reference[way.used_before]) ++edits.substitutions;
    } else if (word != 0) {
      ++edits.insertions;
    }
  }
  std::reverse(words.begin(), words.end());
  path = CheapestPathWith(words, wildcards, lattice);
}

}  // namespace cortado
}  // namespace kaldi
