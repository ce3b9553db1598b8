#pragma once

#include <vector>

#include "fstext/flat-fst.h"

namespace kaldi {
inline namespace cortado {

// An acceptor for a back-off bigram of these sentences of positive labels. Each
// history gives half of its probability to what follows it in them, by count,
// and half to an epsilon arc to the empty history.
FlatFst PhraseBigram(const std::vector<std::vector<int32>> &phrases);

}  // namespace cortado
}  // namespace kaldi
