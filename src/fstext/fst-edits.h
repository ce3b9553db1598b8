// Simple operations on transducers.

#pragma once

#include <vector>

#include "fstext/flat-fst.h"
#include "util/integer-lists.h"

namespace kaldi {
inline namespace cortado {

// The default tolerance for comparing costs.
constexpr float kCostDelta = 1.0f / 1024;

// How the costs of alternative paths combine.
enum class Semiring { kTropical, kLog };
double AddCosts(Semiring semiring, double a, double b);

FlatFst LinearAcceptor(const std::vector<int32> &labels);

// Removes the states that are on no complete path; the rest keep their order.
void Connect(FlatFst *fst);
// Numbers the states breadth first from the start, dropping unreachable ones.
void SortBreadthFirst(FlatFst *fst);
// Keeps the states of `order`, with those numbers, and the arcs between them.
void Renumber(const std::vector<int32> &order, FlatFst *fst);

enum class Side { kInput, kOutput };
inline int32 LabelOf(const FlatArc &arc, Side side) {
  return side == Side::kInput ? arc.ilabel : arc.olabel;
}
void SortArcs(Side side, FlatFst *fst);
// The arcs with `label`, among arcs sorted on that side.
Span<const FlatArc> ArcsWithLabel(Span<const FlatArc> arcs, Side side,
                                  int32 label);

// Copies one side's labels to the other.
void Project(Side side, FlatFst *fst);
// Replaces `labels` by epsilon.
void RemoveLabels(Side side, const IntegerSet &labels, FlatFst *fst);

// Joins the arcs that differ only in cost, and sorts the arcs by input.
void JoinParallelArcs(Semiring semiring, FlatFst *fst);

// Reads each path backwards, from a new start state with epsilon arcs.
FlatFst Reverse(const FlatFst &fst);

// The least and the greatest, over all states, of the total cost of the ways
// on. Both are 0 in a stochastic transducer.
std::pair<double, double> RangeOfStateTotals(const FlatFst &fst,
                                             Semiring semiring);

}  // namespace cortado
}  // namespace kaldi
