#pragma once

#include "fstext/fst-edits.h"

namespace kaldi {
inline namespace cortado {

struct DeterminizeOptions {
  Semiring semiring = Semiring::kTropical;
  float delta = kCostDelta;
  int32 max_states = -1;  // no limit unless positive
};

// Determinizes and removes input epsilons in one pass. An arc that must put out
// several labels becomes a chain of arcs with input epsilons. Throws if one
// input has two outputs, or on reaching `max_states`.
FlatFst DeterminizeStar(const FlatFst &fst,
                        const DeterminizeOptions &options = {});

}  // namespace cortado
}  // namespace kaldi
