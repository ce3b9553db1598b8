// Cepstral mean and variance normalisation. Statistics are a 2 by (dim + 1)
// matrix: sums and then the count in row 0, sums of squares in row 1.

#pragma once

#include <string>
#include <vector>

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

constexpr double kMinCmvnVariance = 1e-20;

// Sizes `stats` if it is empty. `weights` is empty or has one for each frame.
// Throws if the features are not finite or differ from `stats` in dimension.
void AccumulateCmvnStats(MatrixView<const float> feats,
                         Span<const float> weights, Matrix<double> *stats);

// Throws unless `stats` can normalise features of dimension `dim`.
void CheckCmvnStats(const Matrix<double> &stats, int32 dim, bool norm_vars);

// Parses a --skip-dims list, such as "13:14", into a flag for each dimension.
std::vector<uint8> ParseSkippedDims(const std::string &list, int32 dim);

struct CmvnOptions {
  bool norm_vars = false;
  // Gives normalised features the mean and variance of the statistics.
  bool reverse = false;
  std::string skip_dims;
};

void ApplyCmvn(const Matrix<double> &stats, const CmvnOptions &options,
               MatrixView<float> feats);

}  // namespace cortado
}  // namespace kaldi
