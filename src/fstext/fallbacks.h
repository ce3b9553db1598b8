// Matching labels in a transducer that has back-off arcs. Its arcs must be
// sorted by input.

#pragma once

#include "base/kaldi-error.h"
#include "fstext/compose.h"
#include "fstext/fst-edits.h"

namespace kaldi {
inline namespace cortado {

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

inline float FinalCost(const FlatFst &fst, int32 state, int32 phi) {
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

}  // namespace cortado
}  // namespace kaldi
