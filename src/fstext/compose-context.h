// Putting phones in their context: the "C" of HCLG.

#pragma once

#include <vector>

#include "fstext/flat-fst.h"
#include "util/integer-lists.h"

namespace kaldi {
inline namespace cortado {

// What each input label of a context-dependent transducer stands for: nothing
// for label 0; a window of phones, with 0 beyond the ends; a negated
// disambiguation symbol; or {0} for the one that precedes the first window.
struct ContextLabels {
  std::vector<std::vector<int32>> meanings;

  bool IsDisambiguation(int32 label) const {
    return meanings[label].size() == 1 && meanings[label][0] <= 0;
  }

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;
};

// Replaces the phones on the input side by windows of `context_width` phones.
// A window is read when its last phone would have been.
FlatFst ComposeContext(const FlatFst &fst, int32 context_width,
                       int32 central_position,
                       const IntegerSet &disambiguation_symbols,
                       ContextLabels *labels);

}  // namespace cortado
}  // namespace kaldi
