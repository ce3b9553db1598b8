// OpenFst's type "ngram", a compact back-off model. Its library is optional:
// without it, these throw.

#pragma once

#include <fst/fst.h>

#include <iosfwd>
#include <memory>

namespace kaldi {
inline namespace cortado {

// Reads what follows the header. OpenFst trusts those bytes, so this throws
// unless its indices stay in range and its costs are numbers.
std::shared_ptr<const fst::StdFst> ReadNgramFstAfterHeader(std::istream &is);

std::unique_ptr<fst::StdFst> ToNgramFst(const fst::StdFst &acceptor);

}  // namespace cortado
}  // namespace kaldi
