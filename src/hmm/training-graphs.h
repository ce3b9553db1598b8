// The graphs of single transcripts, for alignment.

#pragma once

#include <optional>
#include <vector>

#include "base/random.h"
#include "hmm/hmm-graphs.h"

namespace kaldi {
inline namespace cortado {

struct TrainingGraphOptions {
  TransitionScales scales{0, 0};
  bool reorder = true;
  bool remove_epsilons = false;

  void Register(OptionsItf *options);
};

// Any number of threads may share one.
class TrainingGraphCompiler {
 public:
  // `model` and `tree` must outlive this.
  TrainingGraphCompiler(const TransitionModel &model,
                        const ContextDependency &tree, FlatFst lexicon,
                        IntegerSet disambiguation_phones,
                        const TrainingGraphOptions &options = {});

  // Empty if the lexicon lacks a word.
  FlatFst Compile(const std::vector<int32> &words) const;
  // The same for a weighted grammar.
  FlatFst CompileGrammar(FlatFst grammar) const;
  // The same from a transducer of phones to words, without the lexicon.
  FlatFst CompilePhones(FlatFst graph) const;

 private:
  const TransitionModel &model_;
  const ContextDependency &tree_;
  FlatFst lexicon_;
  const IntegerSet disambiguation_phones_;
  const TrainingGraphOptions options_;
};

// A random path through a graph, with the spare frames spread evenly over its
// self-loops. Nothing if none is found that is short enough.
std::optional<std::vector<int32>> AlignEqually(const FlatFst &graph,
                                               int32 num_frames, Rng *rng);

}  // namespace cortado
}  // namespace kaldi
