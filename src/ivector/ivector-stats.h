#pragma once

#include <vector>

#include "gmm/gaussian-selection.h"
#include "ivector/ivector-extractor.h"

namespace kaldi {
inline namespace cortado {

// The weight of the prior against data of weight `count`. Raising it beyond
// `max_count` has the effect of scaling the data down.
KALDI_HD inline double IvectorPriorWeight(double count, double max_count) {
  return max_count > 0 && count > max_count ? count / max_count : 1;
}

// The data's part of the normal equations whose solution is an i-vector.
class IvectorStats {
 public:
  IvectorStats() = default;
  explicit IvectorStats(int32 ivector_dim)
      : linear_(ivector_dim), quadratic_(TriangleSize(ivector_dim)) {}

  int32 Dim() const { return linear_.Dim(); }
  // The total of the posteriors.
  double Count() const { return count_; }

  // One list of posteriors for each frame. Negative ones take data back.
  void Add(const IvectorExtractor &extractor, MatrixView<const float> frames,
           Span<const std::vector<GaussianPosterior>> posteriors);
  void Add(const IvectorStats &other);
  // The statistics of consecutive stretches of the frames, which end before
  // `ends`. This is faster than an Add() for each.
  static std::vector<IvectorStats> OfStretches(
      const IvectorExtractor &extractor, MatrixView<const float> frames,
      Span<const std::vector<GaussianPosterior>> posteriors,
      Span<const int32> ends);
  void Scale(double scale);

  // Improves `ivector`, which includes the prior offset, by conjugate
  // gradients.
  void Refine(double prior_offset, double max_count, int32 num_steps,
              Vector<double> *ivector) const;
  // How much likelier the data is under `ivector` than under the prior's mean,
  // in log-likelihood per unit of Count().
  double ObjectiveGain(double prior_offset, double max_count,
                       const Vector<double> &ivector) const;

 private:
  struct Equations;
  // Adds stretch i to stats[i].
  static void AddStretches(
      const IvectorExtractor &extractor, MatrixView<const float> frames,
      Span<const std::vector<GaussianPosterior>> posteriors,
      Span<const int32> ends, IvectorStats *stats);
  Equations WithPrior(double prior_offset, double max_count) const;

  double count_ = 0;
  Vector<double> linear_;
  Vector<double> quadratic_;  // the lower triangle, row by row
};

}  // namespace cortado
}  // namespace kaldi
