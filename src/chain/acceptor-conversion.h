#pragma once

#include "chain/flat-acceptor.h"
#include "fstext/flat-fst.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

// Keeps the input labels.
FlatAcceptor ToAcceptor(const FlatFst &fst);
FlatFst ToTransducer(const FlatAcceptor &acceptor);

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
