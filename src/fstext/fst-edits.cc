#include "fstext/fst-edits.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "fstext/fst-builder.h"

namespace kaldi {
inline namespace cortado {

namespace {

// The states that can be reached, in breadth-first order.
std::vector<int32> Reachable(const FlatFst &fst) {
  if (fst.start == kNoState) return {};
  std::vector<int32> order{fst.start};
  std::vector<bool> seen(fst.NumStates());
  seen[fst.start] = true;
  for (size_t i = 0; i < order.size(); ++i) {
    for (const FlatArc &arc : fst.Arcs(order[i])) {
      if (!seen[arc.nextstate]) order.push_back(arc.nextstate);
      seen[arc.nextstate] = true;
    }
  }
  return order;
}

}  // namespace

double AddCosts(Semiring semiring, double a, double b) {
  const double best = std::min(a, b), worst = std::max(a, b);
  if (semiring == Semiring::kTropical || std::isinf(worst)) return best;
  return best - std::log1p(std::exp(best - worst));
}

FlatFst LinearAcceptor(const std::vector<int32> &labels) {
  FlatFst fst;
  fst.start = 0;
  for (const int32 label : labels) {
    const int32 state = fst.AddState();
    fst.AddArcToLastState({label, label, 0.0f, state + 1});
  }
  fst.AddState(0.0f);
  return fst;
}

void Renumber(const std::vector<int32> &order, FlatFst *fst) {
  std::vector<int32> numbers(fst->NumStates(), kNoState);
  for (size_t i = 0; i < order.size(); ++i)
    numbers[order[i]] = static_cast<int32>(i);
  FlatFst result;
  result.arcs.reserve(fst->arcs.size());
  if (fst->start != kNoState) result.start = numbers[fst->start];
  for (const int32 state : order) {
    result.AddState(fst->finals[state]);
    for (FlatArc arc : fst->Arcs(state)) {
      arc.nextstate = numbers[arc.nextstate];
      if (arc.nextstate != kNoState) result.AddArcToLastState(arc);
    }
  }
  *fst = std::move(result);
}

void Connect(FlatFst *fst) {
  std::vector<int8> directions(fst->NumStates() + 1);
  for (const int32 state : Reachable(*fst)) ++directions[state];
  for (const int32 state : Reachable(Reverse(*fst))) ++directions[state];
  std::vector<int32> useful;
  for (int32 state = 0; state < fst->NumStates(); ++state)
    if (directions[state] == 2) useful.push_back(state);
  if (useful.size() < fst->finals.size()) Renumber(useful, fst);
}

void SortBreadthFirst(FlatFst *fst) { Renumber(Reachable(*fst), fst); }

void SortArcs(Side side, FlatFst *fst) {
  const auto before = [side](const FlatArc &a, const FlatArc &b) {
    return LabelOf(a, side) < LabelOf(b, side);
  };
  for (int32 state = 0; state < fst->NumStates(); ++state) {
    const auto first = fst->arcs.begin() + fst->arc_starts[state];
    const auto last = fst->arcs.begin() + fst->arc_starts[state + 1];
    if (!std::is_sorted(first, last, before))
      std::stable_sort(first, last, before);
  }
}

Span<const FlatArc> ArcsWithLabel(Span<const FlatArc> arcs, Side side,
                                  int32 label) {
  const FlatArc *first = std::partition_point(
      arcs.begin(), arcs.end(),
      [=](const FlatArc &arc) { return LabelOf(arc, side) < label; });
  const FlatArc *last = first;
  while (last != arcs.end() && LabelOf(*last, side) == label) ++last;
  return {first, static_cast<size_t>(last - first)};
}

void Project(Side side, FlatFst *fst) {
  for (FlatArc &arc : fst->arcs) arc.ilabel = arc.olabel = LabelOf(arc, side);
}

void RemoveLabels(Side side, const IntegerSet &labels, FlatFst *fst) {
  for (FlatArc &arc : fst->arcs)
    if (labels.Has(LabelOf(arc, side)))
      (side == Side::kInput ? arc.ilabel : arc.olabel) = 0;
}

void JoinParallelArcs(Semiring semiring, FlatFst *fst) {
  const auto key = [](const FlatArc &arc) {
    return std::tie(arc.ilabel, arc.olabel, arc.nextstate);
  };
  FlatFst result;
  result.start = fst->start;
  for (int32 state = 0; state < fst->NumStates(); ++state) {
    std::sort(
        fst->arcs.begin() + fst->arc_starts[state],
        fst->arcs.begin() + fst->arc_starts[state + 1],
        [&](const FlatArc &a, const FlatArc &b) { return key(a) < key(b); });
    result.AddState(fst->finals[state]);
    for (const FlatArc &arc : fst->Arcs(state)) {
      if (result.Arcs(state).Empty() || key(result.arcs.back()) != key(arc))
        result.AddArcToLastState(arc);
      else
        result.arcs.back().weight = static_cast<float>(
            AddCosts(semiring, result.arcs.back().weight, arc.weight));
    }
  }
  *fst = std::move(result);
}

FlatFst Reverse(const FlatFst &fst) {
  if (fst.start == kNoState) return {};
  FstBuilder reversed(fst.NumStates());
  const int32 start = reversed.AddState();
  reversed.SetFinal(fst.start, 0.0f);
  for (int32 state = 0; state < fst.NumStates(); ++state) {
    if (fst.finals[state] != kInfiniteCost)
      reversed.AddArc(start, {0, 0, fst.finals[state], state});
    for (const FlatArc &arc : fst.Arcs(state))
      reversed.AddArc(arc.nextstate,
                      {arc.ilabel, arc.olabel, arc.weight, state});
  }
  return reversed.Build(start);
}

std::pair<double, double> RangeOfStateTotals(const FlatFst &fst,
                                             Semiring semiring) {
  std::pair<double, double> range{0, 0};
  for (int32 state = 0; state < fst.NumStates(); ++state) {
    double total = fst.finals[state];
    for (const FlatArc &arc : fst.Arcs(state))
      total = AddCosts(semiring, total, arc.weight);
    if (state == 0 || total < range.first) range.first = total;
    if (state == 0 || total > range.second) range.second = total;
  }
  return range;
}

}  // namespace cortado
}  // namespace kaldi
