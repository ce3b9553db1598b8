// All the iterations of one GMM system, from alignment to the final model.

#pragma once

#include <optional>

#include "recipe/gmm-shard.h"

namespace kaldi {
inline namespace cortado {

// Holds the model, and never sees the data: that is left to a GmmShard, either
// its own or those that --pass-command starts.
class GmmTrainer {
 public:
  // `options` must outlive this.
  explicit GmmTrainer(const GmmTrainerOptions &options);

  // Writes the results to the model's folder.
  void Train();

 private:
  // Leaves a step for the next pass, which has the model as it is by then.
  void Queue(GmmPass::Step step) { pass_.steps.push_back(step); }
  // Makes that pass, with `step` last. Its own shard returns the statistics.
  GmmPass::Stats Pass(GmmPass::Step step);
  // The same, with the statistics of all shards added in order.
  template <typename Stats>
  Stats Sum(GmmPass::Step step);

  void StartFlat();
  void StartFromAlignments();
  void EstimateLda();
  ContextDependency GrowTree(const TreeStats &stats,
                             const HmmTopology &topology) const;
  void EstimateMllt();
  void Reestimate(ModelUpdateOptions options, int32 num_gaussians);
  void Iterate();
  // The model with the same Gaussians, for features without speaker transforms.
  GmmModel SpeakerIndependentModel();
  template <typename T>
  void Write(const T &object, const char *name) const;

  const GmmTrainerOptions &options_;
  std::optional<GmmShard> own_shard_;
  Rng rng_;
  GmmPass pass_;
  GmmModel &model_ = pass_.model;
  Vector<float> occupancies_;
};

}  // namespace cortado
}  // namespace kaldi
