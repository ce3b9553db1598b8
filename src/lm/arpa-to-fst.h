#pragma once

#include "fstext/flat-fst.h"
#include "lm/arpa-model.h"

namespace kaldi {
inline namespace cortado {

// The grammar G, with a state for each history that some n-gram continues.
// Back-off arcs have `backoff_label` as their input. If that is epsilon, the
// marks of a sentence's start and end are labels; otherwise they are left out.
FlatFst ArpaToFst(const ArpaModel &model, int32 backoff_label);

}  // namespace cortado
}  // namespace kaldi
