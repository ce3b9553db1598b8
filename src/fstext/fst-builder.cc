#include "fstext/fst-builder.h"

#include <numeric>

namespace kaldi {
inline namespace cortado {

FlatFst FstBuilder::Build(int32 start) const {
  FlatFst fst;
  fst.start = start;
  fst.finals = finals_;
  fst.arc_starts.assign(finals_.size() + 1, 0);
  for (const auto &entry : arcs_) ++fst.arc_starts[entry.first + 1];
  std::partial_sum(fst.arc_starts.begin(), fst.arc_starts.end(),
                   fst.arc_starts.begin());
  std::vector<uint32> next = fst.arc_starts;
  fst.arcs.resize(arcs_.size());
  for (const auto &[from, arc] : arcs_) fst.arcs[next[from]++] = arc;
  return fst;
}

}  // namespace cortado
}  // namespace kaldi
