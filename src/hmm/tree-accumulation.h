#pragma once

#include "hmm/phone-segments.h"
#include "matrix/matrix-view.h"
#include "tree/build-tree.h"

namespace kaldi {
inline namespace cortado {

struct TreeStatsOptions {
  ContextOptions context;
  float variance_floor = 0.01f;
  IntegerSet context_free_phones;
  PhoneMap phone_map;
};

// Adds each frame to the statistics of its context. False, adding nothing, if
// the alignment does not consist of whole phones.
bool AccumulateTreeStats(const TreeStatsOptions &options,
                         const TransitionModel &model,
                         Span<const int32> alignment,
                         MatrixView<const float> feats, TreeStats *stats);

PdfClassCounts CountPdfClasses(const HmmTopology &topology);
int32 MostPdfClasses(const HmmTopology &topology);

}  // namespace cortado
}  // namespace kaldi
