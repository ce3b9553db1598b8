// One step of maximum-likelihood training for a GMM acoustic model.

#pragma once

#include "gmm/gmm-stats.h"
#include "gmmam/gmm-model.h"
#include "hmm/transition-counts.h"

namespace kaldi {
inline namespace cortado {

struct ModelUpdateOptions {
  GmmUpdateOptions gaussians;
  uint16 flags = kGmmAll;
  TransitionUpdateOptions transitions;
  int32 num_threads = 1;
};

// An utterance, with a transition id for each frame.
struct AlignedFrames {
  std::vector<int32> alignment;
  Matrix<float> scored;
  Matrix<float> summed;  // empty if they are the same

  const Matrix<float> &Summed() const {
    return summed.NumRows() > 0 ? summed : scored;
  }
};

class ModelStats {
 public:
  ModelStats() = default;
  // `dim` is that of the features to be summed.
  ModelStats(const GmmModel &model, int32 dim, uint16 flags = kGmmAll);

  // `posterior` is of transition ids. The Gaussians' shares come from `scored`,
  // and the sums from `summed`, which is usually the same.
  void Accumulate(const GmmModel &model, const Posterior &posterior,
                  MatrixView<const float> scored,
                  MatrixView<const float> summed);
  // The same for many utterances. Threads share the work by pdf, so they need
  // few copies of the statistics, and their number changes nothing.
  void Accumulate(const GmmModel &model, Span<const AlignedFrames> utterances,
                  int32 num_threads);
  // Throws if they are of different models.
  void Add(const ModelStats &other);

  Vector<float> Occupancies() const;
  void LogLikelihood() const;

  // Logs the gains.
  void Update(const ModelUpdateOptions &options, GmmModel *model) const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  void CheckFeatures(const GmmModel &model, MatrixView<const float> scored,
                     MatrixView<const float> summed) const;

  int32 dim_ = 0;
  Vector<double> transition_counts_;
  std::vector<GmmStats> pdfs_;
  double log_likelihood_ = 0, num_frames_ = 0;
};

struct MixUpOptions {
  int32 mix_up = 0;    // the total to split up to; 0 for none
  int32 mix_down = 0;  // the total to merge down to, first; 0 for none
  float power = 0.2f;
  float min_count = 20;
  float perturbation = 0.01f;

  void Register(OptionsItf *options);
};

// Gives each pdf Gaussians in proportion to a power of its occupancy.
void MixUp(const MixUpOptions &options, const Vector<float> &occupancies,
           Rng *rng, GmmModel *model);

}  // namespace cortado
}  // namespace kaldi
