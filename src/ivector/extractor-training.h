// Training an i-vector extractor by expectation-maximisation.
//
// In the model of ivector-extractor.h, Gaussian g has the mean M_g w and the
// precision P_g, and w has the prior mean w0. Let an utterance give Gaussian g
// n_g frames, whose sum is s_g. The posterior of its i-vector is then normal:
//   precision  L = I + sum_g n_g M_g' P_g M_g
//   mean       m = L^-1 (w0 + sum_g M_g' P_g s_g).
// Over all utterances, each Gaussian gathers
//   cross    Y_g = sum of s_g m'
//   moments  R_g = sum of n_g (L^-1 + m m')
//   scatter  S_g = sum of x x' over its frames.
// The update is M_g = Y_g R_g^-1, with the covariance
//   (S_g + M_g R_g M_g' - Y_g M_g' - M_g Y_g') / (sum of n_g).
// The i-vectors' own mean and covariance would be a better prior than the fixed
// one. Instead of storing them, the update maps w so that they become the fixed
// prior, and each M_g by the inverse. That speeds up convergence.

#pragma once

#include <vector>

#include "base/random.h"
#include "gmm/full-gmm.h"
#include "hmm/posterior.h"
#include "ivector/ivector-extractor.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

// With the UBM's means and covariances, and random projections.
IvectorExtractor RandomExtractor(const FullGmm &ubm, int32 ivector_dim,
                                 Rng *rng);

// One utterance's posteriors and weighted frames, summed for each Gaussian.
struct UtteranceSums {
  Vector<float> counts;
  Matrix<float> sums;
};

// The weighted outer products of frames; they do not depend on the extractor.
struct FrameScatters {
  FrameScatters(int32 num_gauss, int32 feat_dim)
      : dim(feat_dim), triangles(num_gauss, TriangleSize(feat_dim)) {}

  // Adds an utterance. Throws if it does not fit the sizes.
  UtteranceSums Accumulate(MatrixView<const float> feats,
                           const Posterior &posteriors);
  void Add(const FrameScatters &other) {
    triangles.AddMat(1.0, other.triangles);
  }

  int32 dim;
  Matrix<double> triangles;  // one row for each Gaussian
};

struct ExtractorUpdateOptions {
  double variance_floor_factor = 0.1;
  double gaussian_min_count = 100;
  bool diagonalize = true;
  int32 num_threads = 8;

  void Register(OptionsItf *options);
};

class ExtractorStats {
 public:
  ExtractorStats() = default;
  // Throws if the extractor's weights depend on the i-vector.
  explicit ExtractorStats(const IvectorExtractor &extractor);

  // Infers the utterances' i-vectors. It is faster with many at once.
  void Accumulate(const IvectorExtractor &extractor,
                  Span<const UtteranceSums> utterances, int32 num_threads);
  // Call once, for all the utterances. Variances are updated only if `keep`.
  void AddScatters(const IvectorExtractor &extractor,
                   const FrameScatters &scatters, bool keep);
  void Add(const ExtractorStats &other);

  // Logs the likelihood of the data under `extractor`, and returns a better
  // one.
  IvectorExtractor Update(const ExtractorUpdateOptions &options,
                          const IvectorExtractor &extractor) const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  int32 NumGauss() const { return counts_.Dim(); }
  int32 FeatDim() const { return cross_.NumRows() / NumGauss(); }
  int32 IvectorDim() const { return ivector_sum_.Dim(); }
  MatrixView<const double> Cross(int32 g) const {
    return cross_.View().RowRange(g * FeatDim(), FeatDim());
  }

  void AccumulateBatch(const IvectorExtractor &extractor,
                       Span<const UtteranceSums> utterances, int32 num_threads);
  void UpdatePrecisions(const ExtractorUpdateOptions &options,
                        const std::vector<Matrix<double>> &projections,
                        std::vector<Matrix<double>> *precisions) const;
  // The map of i-vectors that gives them unit variance and a mean on the first
  // axis.
  Matrix<double> Standardization() const;

  double log_likelihood_ = 0;
  Vector<double> counts_;
  Matrix<double> cross_;  // frames times i-vectors, stacked by Gaussian
  // Of i-vectors: a weighted triangle for each Gaussian.
  Matrix<double> moments_;
  Matrix<double> frame_scatters_;  // likewise of frames; may be empty
  double num_ivectors_ = 0;
  Vector<double> ivector_sum_, ivector_scatter_;
};

}  // namespace cortado
}  // namespace kaldi
