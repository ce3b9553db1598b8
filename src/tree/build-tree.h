// Growing the tree that ties HMM states.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tree/context-dep.h"
#include "tree/questions.h"

namespace kaldi {
inline namespace cortado {

// A line of roots.int: phones that may share pdfs.
struct TreeRoot {
  std::vector<int32> phones;
  bool shares_classes = false;  // else each pdf class starts apart
  bool may_split = false;
};

std::vector<TreeRoot> ReadTreeRoots(const std::string &rxfilename);

struct BuildTreeOptions {
  ContextOptions context;
  int32 max_leaves = 0;       // 0 for no limit
  float min_gain = 300;       // in likelihood, for a split
  float cluster_thresh = -1;  // negative for the smallest gain that split
  bool round_num_leaves = true;

  void Register(OptionsItf *options);
};

// The number of pdf classes of each phone of the topology.
using PdfClassCounts = std::map<int32, int32>;

// Splits the leaf that gains most, again and again, then joins similar leaves
// of one root. Throws unless the roots hold each phone exactly once.
ContextDependency BuildTree(const BuildTreeOptions &options,
                            const std::vector<TreeRoot> &roots,
                            const PdfClassCounts &num_classes,
                            const Questions &questions, const TreeStats &stats,
                            int32 num_threads = 1);

// Throws unless the sets hold each phone of the topology exactly once.
void CheckPhoneSets(const PhoneSets &sets, const PdfClassCounts &num_classes);
// The sets, or one for each phone if there are none.
PhoneSets SetsOrSinglePhones(PhoneSets sets, const PdfClassCounts &num_classes);

// A pdf for each class of each set. No sets means one for each phone.
ContextDependency MonophoneTree(PhoneSets sets,
                                const PdfClassCounts &num_classes);

}  // namespace cortado
}  // namespace kaldi
