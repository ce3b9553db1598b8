// Linear discriminant analysis: statistics by class, and the transform that
// conditions a network's input.
//
// Let class c have n_c frames with mean m_c, and all N frames the mean m. The
// covariances within and between the classes are
//   W = (sum of x x' - sum_c n_c m_c m_c') / N
//   B = sum_c n_c m_c m_c' / N - m m'.
// LDA seeks the directions a with the largest ratios a'Ba / a'Wa. With
// W = L L', they are the rows of U L^-1, where the rows of U are the
// eigenvectors of L^-1 B L^-T. Along row i the variance within classes is then
// 1, and that between them is the eigenvalue b_i.

#pragma once

#include <iosfwd>

#include "base/random.h"
#include "matrix/linear-algebra.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct FeatureTransformOptions {
  int32 dim = -1;
  float within_class_factor = 0.001f;
  float max_singular_value = 5.0f;
  bool remove_offset = true;

  // Plain LDA: unit variance within classes, no limit and no offset.
  static FeatureTransformOptions PlainLda(int32 dim) {
    FeatureTransformOptions options;
    options.dim = dim;
    options.within_class_factor = 1;
    options.max_singular_value = 0;
    options.remove_offset = false;
    return options;
  }

  void Register(OptionsItf *options);
};

class LdaEstimate {
 public:
  LdaEstimate() = default;
  LdaEstimate(int32 num_classes, int32 dim)
      : counts_(num_classes), sums_(num_classes, dim), scatter_(dim, dim) {}

  int32 NumClasses() const { return counts_.Dim(); }
  int32 Dim() const { return sums_.NumCols(); }
  double TotalCount() const { return counts_.Sum(); }

  struct Membership {
    int32 row;
    int32 label;
    float weight;
  };
  void Accumulate(MatrixView<const float> rows,
                  Span<const Membership> memberships);
  // With each frame's classes and weights. Weights below `prune_threshold` are
  // sampled.
  void AccumulateFrames(
      MatrixView<const float> frames,
      const std::vector<std::vector<std::pair<int32, float>>> &classes,
      float prune_threshold, Rng *rng);
  // Throws if the sizes differ, unless this is empty.
  void Add(const LdaEstimate &other);

  // These throw if there are no statistics. The factor is lower triangular.
  Matrix<double> WithinClassCovariance() const;
  Matrix<double> WithinClassCholesky() const;
  // Logs the variance between classes, relative to that within them, of all
  // the transform's rows and of the first `dim`.
  void LogSeparations(int32 dim) const;

  // Rows in order of how well they tell the classes apart. Each is scaled as
  // if the variance within classes were `within_class_factor` instead of 1.
  Matrix<float> FeatureTransform(const FeatureTransformOptions &options) const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  // Adds `sign` times the scatter that the class means account for.
  void AddScatterOfMeans(double sign, Matrix<double> *scatter) const;

  Matrix<double> Mean() const;
  // Rows that whiten the variance within classes and diagonalise that between.
  Eigensystem Discriminants() const;

  Vector<double> counts_;
  Matrix<double> sums_;
  Matrix<double> scatter_;  // about zero; files hold it about the class means
};

// The sum of the statistics in these files.
LdaEstimate ReadLdaStats(Span<const std::string> rxfilenames);

}  // namespace cortado
}  // namespace kaldi
