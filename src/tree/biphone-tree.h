// The tree of flat-start training, which needs no statistics of the features:
// it has pdfs for each phone after each other phone.

#pragma once

#include "tree/build-tree.h"

namespace kaldi {
inline namespace cortado {

struct BiphoneTreeOptions {
  std::string ci_phones;
  std::string counts_rxfilename;
  int32 min_biphone_count = 100;
  int32 min_monophone_count = 20;

  void Register(OptionsItf *options);
};

// The phones of a set count as one, and go by the lowest of them in the counts.
// No sets means one for each phone. Pdfs are numbered as in Kaldi's tree.
ContextDependency BiphoneTree(const BiphoneTreeOptions &options, PhoneSets sets,
                              const PdfClassCounts &num_classes);

}  // namespace cortado
}  // namespace kaldi
