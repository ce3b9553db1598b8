// All the iterations of one GMM system, from alignment to the final model.

#pragma once

#include "gmmam/model-stats.h"
#include "hmm/convert-alignment.h"
#include "recipe/corpus-aligner.h"
#include "tree/build-tree.h"

namespace kaldi {
inline namespace cortado {

struct GmmTrainerOptions {
  int32 num_iters = 35;
  int32 max_iter_inc = 25;
  int32 total_gaussians = 1000;
  float power = 0.25f;
  float initial_beam = 6;
  std::string realign_iters = "10 20 30";
  std::string transform_iters = "2 4 6 12";
  int32 lda_dim = 40;
  float rand_prune = 4;
  BuildTreeOptions tree;
  int32 seed = 0;

  void Register(OptionsItf *options);
};

class GmmTrainer {
 public:
  // What `transform_iters` estimate.
  enum Transforms { kNone, kMllt, kFmllr };

  // `corpus` and `aligner` must outlive this.
  GmmTrainer(GmmTrainerOptions options, GmmCorpus *corpus,
             CorpusAligner *aligner, std::string lang_dir);

  // From the aligner's alignments, which are of `old_model`. Sets the corpus's
  // transform, and returns the one with all its rows.
  Matrix<float> EstimateLda(const TransitionModel &old_model);

  // Call one of these, and then Iterate().
  void StartFlat();
  // With `subsampling`, the tree and the alignments are for one frame in so
  // many, and Iterate() may have nothing to do.
  void StartFromAlignments(const TransitionModel &old_model, int32 subsampling);
  void Iterate(Transforms transforms);

  const ContextDependency &Tree() const { return tree_; }
  const GmmModel &Model() const { return model_; }
  const Vector<float> &Occupancies() const { return occupancies_; }
  // The model with the same Gaussians, for features without speaker transforms.
  GmmModel SpeakerIndependentModel() const;

 private:
  // Sums over the aligned utterances.
  template <typename Stats, typename Add>
  Stats Sum(const Stats &zero, Add add) const;
  ContextDependency GrowTree(const TreeStats &stats,
                             const HmmTopology &topology) const;
  void ConvertAlignments(const AlignmentConverter &converter);
  void EstimateMllt();
  void Reestimate(const ModelUpdateOptions &options, int32 num_gaussians);

  const GmmTrainerOptions options_;
  GmmCorpus &corpus_;
  CorpusAligner &aligner_;
  const std::string lang_dir_;
  Rng rng_;
  bool started_flat_ = false;
  ContextDependency tree_;
  GmmModel model_;
  Vector<float> occupancies_;
};

}  // namespace cortado
}  // namespace kaldi
