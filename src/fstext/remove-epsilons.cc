#include "fstext/remove-epsilons.h"

#include <algorithm>
#include <optional>

#include "fstext/fst-edits.h"

namespace kaldi {
inline namespace cortado {

namespace {

bool IsEpsilon(const FlatArc &arc) {
  return arc.ilabel == 0 && arc.olabel == 0;
}

// An ending is an epsilon arc to kNoState, and can take no label.
std::optional<FlatArc> Joined(const FlatArc &first, const FlatArc &second) {
  if ((first.ilabel != 0 && second.ilabel != 0) ||
      (first.olabel != 0 && second.olabel != 0) ||
      (second.nextstate == kNoState && !IsEpsilon(first)))
    return std::nullopt;
  return FlatArc{first.ilabel + second.ilabel, first.olabel + second.olabel,
                 first.weight + second.weight, second.nextstate};
}

class LocalRemover {
 public:
  explicit LocalRemover(const FlatFst &fst)
      : ways_(fst.NumStates()), num_entries_(fst.NumStates()) {
    ++num_entries_[fst.start];
    for (int32 state = 0; state < fst.NumStates(); ++state) {
      ways_[state].assign(fst.Arcs(state).begin(), fst.Arcs(state).end());
      for (const FlatArc &arc : fst.Arcs(state)) ++num_entries_[arc.nextstate];
      if (fst.finals[state] != kInfiniteCost)
        ways_[state].push_back({0, 0, fst.finals[state], kNoState});
    }
  }

  FlatFst Run(int32 start) {
    for (size_t state = 0; state < ways_.size(); ++state) {
      std::vector<FlatArc> kept;
      // Joined arcs come to the end of the list, and get their turn.
      for (size_t i = 0; i < ways_[state].size(); ++i) {
        FlatArc arc = ways_[state][i];
        if (!Absorb(static_cast<int32>(state), &arc)) kept.push_back(arc);
      }
      ways_[state] = std::move(kept);
    }
    FlatFst result;
    result.start = start;
    for (const std::vector<FlatArc> &ways : ways_) {
      result.AddState();
      for (const FlatArc &way : ways) {
        if (way.nextstate != kNoState)
          result.AddArcToLastState(way);
        else
          result.finals.back() = std::min(result.finals.back(), way.weight);
      }
    }
    return result;
  }

 private:
  // Joins `arc` with what follows it. True if nothing is left for it to do.
  bool Absorb(int32 state, FlatArc *arc) {
    const int32 middle = arc->nextstate;
    if (middle == kNoState || middle == state) return false;
    std::vector<FlatArc> &onward = ways_[middle];
    if (num_entries_[middle] > 1) {
      if (onward.size() != 1 || onward[0].nextstate == middle) return false;
      const std::optional<FlatArc> joined = Joined(*arc, onward[0]);
      if (!joined) return false;
      --num_entries_[middle];
      if (joined->nextstate != kNoState) ++num_entries_[joined->nextstate];
      ways_[state].push_back(*joined);
      return true;
    }
    std::vector<FlatArc> left;
    double total = kInfiniteCost, total_left = kInfiniteCost;
    for (const FlatArc &way : onward) {
      total = AddCosts(Semiring::kLog, total, way.weight);
      if (const std::optional<FlatArc> joined = Joined(*arc, way)) {
        ways_[state].push_back(*joined);
      } else {
        total_left = AddCosts(Semiring::kLog, total_left, way.weight);
        left.push_back(way);
      }
    }
    // The arc takes only the share of the probability that is left behind it.
    if (total_left != kInfiniteCost) {
      const auto share = static_cast<float>(total_left - total);
      arc->weight += share;
      for (FlatArc &way : left) way.weight -= share;
    }
    onward = std::move(left);
    return onward.empty();
  }

  std::vector<std::vector<FlatArc>> ways_;
  std::vector<int32> num_entries_;
};

}  // namespace

void RemoveEpsilons(FlatFst *fst) {
  if (std::none_of(fst->arcs.begin(), fst->arcs.end(), IsEpsilon)) return;
  FlatFst result;
  result.start = fst->start;
  std::vector<float> costs(fst->NumStates(), kInfiniteCost);
  std::vector<int32> open, reached;

  for (int32 state = 0; state < fst->NumStates(); ++state) {
    open = reached = {state};
    costs[state] = 0;
    for (size_t i = 0; i < open.size(); ++i) {
      if (i > reached.size() * reached.size())
        KALDI_ERR << "The FST has a cycle of epsilons with a negative cost.";
      for (const FlatArc &arc : fst->Arcs(open[i])) {
        const float cost = costs[open[i]] + arc.weight;
        if (!IsEpsilon(arc) || cost >= costs[arc.nextstate]) continue;
        if (costs[arc.nextstate] == kInfiniteCost)
          reached.push_back(arc.nextstate);
        costs[arc.nextstate] = cost;
        if (std::find(open.begin() + static_cast<int64>(i) + 1, open.end(),
                      arc.nextstate) == open.end())
          open.push_back(arc.nextstate);
      }
    }
    result.AddState();

    for (const int32 source : reached) {
      const float cost = std::exchange(costs[source], kInfiniteCost);
      result.finals.back() =
          std::min(result.finals.back(), cost + fst->finals[source]);
      for (const FlatArc &arc : fst->Arcs(source))
        if (!IsEpsilon(arc))
          result.AddArcToLastState(
              {arc.ilabel, arc.olabel, cost + arc.weight, arc.nextstate});
    }
  }
  Connect(&result);
  JoinParallelArcs(Semiring::kTropical, &result);
  *fst = std::move(result);
}

void RemoveEpsilonsLocally(FlatFst *fst) {
  // Without dead ends, no cycle consists of states with one way out.
  Connect(fst);
  if (fst->start == kNoState) return;
  *fst = LocalRemover(*fst).Run(fst->start);
  Connect(fst);
}

}  // namespace cortado
}  // namespace kaldi
