#pragma once

#include "fstext/flat-fst.h"
#include "hmm/transition-model.h"
#include "tree/context-dep.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

// Makes an acceptor of the input side, with pdf + 1 for each transition id.
void RelabelWithPdfs(const TransitionModel &model, FlatFst *fst);

// den.fst: a small acceptor of the pdf sequences of `phone_lm`.
FlatFst MakeDenominatorFst(const ContextDependency &tree,
                           const TransitionModel &model,
                           const FlatFst &phone_lm);

// normalization.fst: the same for a chunk, which may start and end anywhere.
FlatFst MakeNormalizationFst(const FlatFst &denominator, int32 num_pdfs);

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
