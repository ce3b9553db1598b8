// The part of GMM training that passes over the data, or over one shard of it.

#pragma once

#include <variant>

#include "gmmam/model-stats.h"
#include "hmm/convert-alignment.h"
#include "recipe/gmm-trainer-options.h"
#include "transform/lda-estimate.h"
#include "transform/mllt.h"

namespace kaldi {
inline namespace cortado {

// What the trainer asks of every shard.
struct GmmPass {
  enum Step : int32 {
    kReadAlignments,
    kAdaptToOldModel,
    kCompileGraphs,
    kAlignEqually,
    kConvertAlignments,  // follows kSumContexts, once there is a tree
    kAlignWithInitialBeam,
    kAlign,
    kAdapt,
    kWriteResults,
    // One of these may come last.
    kSumFrames,
    kSumLda,
    kSumContexts,
    kSumMllt,
    kSumModel,
    kSumUnadaptedModel,
  };
  using Stats = std::variant<std::monostate, GaussStats, LdaEstimate, TreeStats,
                             MlltStats, ModelStats>;

  int32 number = 0;
  std::vector<int32> steps;
  Matrix<float> transform;  // empty for that of --transform
  ContextDependency tree;
  GmmModel model;  // it and the tree may have no pdfs yet

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;
};

class GmmShard {
 public:
  // `options` must outlive this.
  explicit GmmShard(const GmmTrainerOptions &options);

  GmmPass::Stats Run(const GmmPass &pass);
  // The same in a process of its own, for the pass that the options name. What
  // earlier passes left is not changed, so a failed one can run again.
  void RunFromFiles();

 private:
  GmmPass::Stats Take(GmmPass::Step step, const GmmPass &pass, uint64 seed);
  // Sums over the aligned utterances.
  template <typename Stats, typename Add>
  Stats Sum(const Stats &zero, Add add) const;
  void ConvertAlignments(const AlignmentConverter &converter, uint64 seed);
  GaussStats SumFrames() const;
  LdaEstimate SumLda(uint64 seed) const;
  TreeStats SumContexts(uint64 seed);
  MlltStats SumMllt(const GmmModel &model, uint64 seed) const;
  ModelStats SumModel(const GmmModel &model, bool of_unadapted) const;

  const GmmTrainerOptions &options_;
  GmmCorpus corpus_;
  CorpusAligner aligner_;
};

}  // namespace cortado
}  // namespace kaldi
