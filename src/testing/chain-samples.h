// Random graphs and supervision for tests of chain training.

#pragma once

#include "base/random.h"
#include "chain/chain-supervision.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

// Shaped like a den.fst, with what those seldom have: states with several
// entering pdfs, with no self-loop or two, and one that most arcs enter.
FlatAcceptor RandomDenominatorFst(int32 num_states, int32 num_pdfs, Rng *rng);

// One sequence, with several paths and several final states.
Supervision RandomSupervision(bool constrained, int32 num_frames,
                              int32 num_pdfs, Rng *rng);

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
