#pragma once

#include <iosfwd>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// Reads what follows the header of an FST of type "ngram", which is the memory
// that OpenFst's NGramFst works on. That class trusts it, so this throws unless
// its indices stay in range and its costs are numbers.
std::vector<uint64> ReadNgramData(std::istream &is);

}  // namespace cortado
}  // namespace kaldi
