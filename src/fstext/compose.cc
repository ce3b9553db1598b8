#include "fstext/compose.h"

#include <array>

#include "fstext/fallbacks.h"
#include "fstext/fst-edits.h"
#include "util/numbering.h"

namespace kaldi {
inline namespace cortado {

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
