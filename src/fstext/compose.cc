#include "fstext/compose.h"

#include <array>

#include "fstext/fst-edits.h"
#include "util/numbering.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Follows phi arcs from `state` until found(state, their cost) is true.
template <typename Found>
void BackOffUntil(const FlatFst &fst, int32 state, int32 phi, Found found) {
  float cost = 0;
  for (int32 steps = 0; !found(state, cost) && phi > 0; ++steps) {
    if (steps > fst.NumStates())
      KALDI_ERR << "The arcs with the phi label form a cycle.";
    const Span<const FlatArc> arcs =
        ArcsWithLabel(fst.Arcs(state), Side::kInput, phi);
    if (arcs.Empty()) return;
    cost += arcs[0].weight;
    state = arcs[0].nextstate;
  }
}

float FinalCost(const FlatFst &fst, int32 state, int32 phi) {
  float total = kInfiniteCost;
  BackOffUntil(fst, state, phi, [&](int32 reached, float cost) {
    return (total = cost + fst.finals[reached]) != kInfiniteCost;
  });
  return total;
}

// Calls use(arc) for each way to take `label` from `state`.
template <typename Use>
void MatchWithFallbacks(const FlatFst &fst, int32 state, int32 label,
                        const Fallbacks &fallbacks, Use use) {
  BackOffUntil(fst, state, fallbacks.phi, [&](int32 reached, float cost) {
    Span<const FlatArc> arcs =
        ArcsWithLabel(fst.Arcs(reached), Side::kInput, label);
    if (arcs.Empty() && fallbacks.rho > 0)
      arcs = ArcsWithLabel(fst.Arcs(reached), Side::kInput, fallbacks.rho);
    for (const FlatArc &arc : arcs)
      use({label, arc.olabel == fallbacks.rho ? label : arc.olabel,
           cost + arc.weight, arc.nextstate});
    return !arcs.Empty();
  });
}

}  // namespace

FlatFst Compose(const FlatFst &left, const FlatFst &right,
                const Fallbacks &fallbacks) {
  FlatFst result;
  if (left.start == kNoState || right.start == kNoState) return result;
  // A state of each, and whether `left` must wait for a real label.
  Numbering<std::array<int32, 3>> states;
  result.start = states({left.start, right.start, 0});
  while (result.NumStates() < states.Size()) {
    const auto [left_state, right_state, left_waits] =
        states.KeyOf(result.NumStates());
    result.AddState(left.finals[left_state] +
                    FinalCost(right, right_state, fallbacks.phi));
    Span<const FlatArc> lefts = left.Arcs(left_state),
                        rights = right.Arcs(right_state);
    const Span<const FlatArc> left_epsilons =
        ArcsWithLabel(lefts, Side::kOutput, 0);
    const Span<const FlatArc> right_epsilons =
        ArcsWithLabel(rights, Side::kInput, 0);
    lefts = lefts.Range(left_epsilons.size, lefts.size - left_epsilons.size);
    rights =
        rights.Range(right_epsilons.size, rights.size - right_epsilons.size);

    if (left_waits == 0) {
      for (const FlatArc &arc : left_epsilons)
        result.AddArcToLastState({arc.ilabel, 0, arc.weight,
                                  states({arc.nextstate, right_state, 0})});
    }
    if (!lefts.Empty() || left.finals[left_state] != kInfiniteCost) {
      const int32 waits = left_epsilons.Empty() ? 0 : 1;
      for (const FlatArc &arc : right_epsilons)
        result.AddArcToLastState({0, arc.olabel, arc.weight,
                                  states({left_state, arc.nextstate, waits})});
    }
    const auto match = [&](const FlatArc &a, const FlatArc &b) {
      result.AddArcToLastState({a.ilabel, b.olabel, a.weight + b.weight,
                                states({a.nextstate, b.nextstate, 0})});
    };
    if (fallbacks.phi > 0 || fallbacks.rho > 0) {
      for (const FlatArc &a : lefts)
        MatchWithFallbacks(right, right_state, a.olabel, fallbacks,
                           [&](const FlatArc &b) { match(a, b); });
    } else if (lefts.size <= rights.size) {
      for (const FlatArc &a : lefts)
        for (const FlatArc &b : ArcsWithLabel(rights, Side::kInput, a.olabel))
          match(a, b);
    } else {
      for (const FlatArc &b : rights)
        for (const FlatArc &a : ArcsWithLabel(lefts, Side::kOutput, b.ilabel))
          match(a, b);
    }
  }
  return result;
}

FlatFst SortAndCompose(FlatFst left, FlatFst right) {
  SortArcs(Side::kOutput, &left);
  SortArcs(Side::kInput, &right);
  FlatFst result = Compose(left, right);
  Connect(&result);
  return result;
}

}  // namespace cortado
}  // namespace kaldi
