#include "lat/lattice-paths.h"

#include <algorithm>
#include <queue>
#include <tuple>

#include "lat/lattice-algorithms.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Arc = FlatLattice::Arc;
using Weight = FlatLattice::Weight;

FlatLattice LinearLattice(const FlatLattice &source,
                          const std::vector<const Arc *> &arcs) {
  FlatLattice path;
  const auto copy = [&](const Weight &weight) {
    return path.MakeWeight(weight.graph_cost, weight.acoustic_cost,
                           source.Alignment(weight));
  };
  path.start = 0;
  for (const Arc *arc : arcs) {
    const int32 state = path.AddState();
    path.AddArcToLastState({arc->word, state + 1, copy(arc->weight)});
  }
  path.AddState(copy(
      source.finals[arcs.empty() ? source.start : arcs.back()->nextstate]));
  return path;
}

// Calls visit(word, weight) for each arc and then, with word 0, the final
// weight.
template <typename Visit>
void WalkPath(const FlatLattice &path, Visit visit) {
  if (path.Empty()) KALDI_ERR << "The lattice is empty.";
  int32 state = path.start;
  for (int32 steps = 0; steps < path.NumStates(); ++steps) {
    const Span<const Arc> arcs = path.Arcs(state);
    const bool is_final = path.finals[state].IsPossible();
    if (arcs.size != (is_final ? 0 : 1)) break;
    if (is_final) return visit(0, path.finals[state]);
    visit(arcs[0].word, arcs[0].weight);
    state = arcs[0].nextstate;
  }
  KALDI_ERR << "The lattice is not a single path; pass it through "
               "lattice-1best or lattice-to-nbest.";
}

}  // namespace

FlatLattice BestPath(const FlatLattice &lattice) {
  const std::vector<double> costs = BackwardCosts(lattice);
  if (lattice.Empty() || costs[lattice.start] == kInfiniteCost) return {};
  std::vector<const Arc *> arcs;
  for (int32 state = lattice.start; lattice.finals[state].Cost() > costs[state];
       state = arcs.back()->nextstate) {
    const Span<const Arc> leaving = lattice.Arcs(state);
    arcs.push_back(std::min_element(
        leaving.begin(), leaving.end(), [&](const Arc &a, const Arc &b) {
          return a.weight.Cost() + costs[a.nextstate] <
                 b.weight.Cost() + costs[b.nextstate];
        }));
  }
  return LinearLattice(lattice, arcs);
}

std::vector<FlatLattice> BestPaths(const FlatLattice &lattice, int32 n) {
  std::vector<FlatLattice> paths;
  if (lattice.Empty()) return paths;
  const std::vector<double> costs = BackwardCosts(lattice);
  struct Prefix {
    int64 parent;
    const Arc *last;  // null at the start
  };
  std::vector<Prefix> prefixes{{-1, nullptr}};
  // A* search with exact costs to go. The key is how far behind the best path
  // a prefix's best completion is. Of equals the newest comes first, so that
  // ties do not make the search breadth-first.
  using Entry = std::tuple<double, int64, bool>;  // -behind, prefix, complete
  std::priority_queue<Entry> queue;
  if (costs[lattice.start] != kInfiniteCost) queue.emplace(0.0, 0, false);
  while (!queue.empty() && static_cast<int32>(paths.size()) < n) {
    const auto [score, prefix, complete] = queue.top();
    queue.pop();
    if (complete) {
      std::vector<const Arc *> arcs;
      for (int64 p = prefix; p > 0; p = prefixes[p].parent)
        arcs.push_back(prefixes[p].last);
      std::reverse(arcs.begin(), arcs.end());
      paths.push_back(LinearLattice(lattice, arcs));
      continue;
    }
    const int32 state =
        prefix == 0 ? lattice.start : prefixes[prefix].last->nextstate;
    if (lattice.finals[state].IsPossible())
      queue.emplace(score - (lattice.finals[state].Cost() - costs[state]),
                    prefix, true);
    for (const Arc &arc : lattice.Arcs(state)) {
      const double behind =
          arc.weight.Cost() + costs[arc.nextstate] - costs[state];
      if (behind == kInfiniteCost) continue;
      queue.emplace(score - behind, prefixes.size(), false);
      prefixes.push_back({prefix, &arc});
    }
  }
  return paths;
}

FlatLattice RandomPath(const FlatLattice &lattice, Rng *rng) {
  if (lattice.Empty()) return {};
  std::vector<const Arc *> arcs;
  for (int32 state = lattice.start;; state = arcs.back()->nextstate) {
    const auto num_arcs = static_cast<int32>(lattice.Arcs(state).size);
    const int32 num_ways =
        num_arcs + (lattice.finals[state].IsPossible() ? 1 : 0);
    if (num_ways == 0) return {};
    const int32 way = rng->Int(0, num_ways - 1);
    if (way == num_arcs) break;
    arcs.push_back(&lattice.Arcs(state)[way]);
  }
  FlatLattice path = LinearLattice(lattice, arcs);
  ScaleLattice({0.0, 0.0}, &path);
  return path;
}

PathSummary SummarizePath(const FlatLattice &path) {
  PathSummary summary;
  WalkPath(path, [&](int32 word, const Weight &weight) {
    if (word != 0) summary.words.push_back(word);
    const Span<const int32> ids = path.Alignment(weight);
    summary.alignment.insert(summary.alignment.end(), ids.begin(), ids.end());
    summary.graph_cost += weight.graph_cost;
    summary.acoustic_cost += weight.acoustic_cost;
  });
  return summary;
}

std::vector<TimedWord> WordTimes(const FlatLattice &path) {
  std::vector<TimedWord> words;
  int32 frame = 0;
  WalkPath(path, [&](int32 word, const Weight &weight) {
    words.push_back({word, frame, static_cast<int32>(weight.num_frames)});
    frame += words.back().num_frames;
  });
  words.pop_back();  // the final weight
  return words;
}

}  // namespace cortado
}  // namespace kaldi
